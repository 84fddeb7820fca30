#include "model/savings/pack_by_node.h"

/* Nodes of one size and price that could be opened, in the order in which to keep them. */
struct node_stock {
    VEC(const struct pack_node *) nodes;
    size_t next;
    double quality; /* Of the last filling of such a node. */
};
typedef VEC(struct node_stock *) stock_list;

/* A stock that filled poorly gets another chance after this many nodes. */
enum { NODES_TO_FORGET = 16 };

static stock_list stocks_for(const struct pack_attempt *attempt, const struct pack_tier *tier) {
    stock_list stocks = {0};
    struct id_map by_id = {0};
    VEC_EACH (node, &attempt->problem->nodes) {
        if (!pack_tier_allows(tier, node) || !pack_can_open(attempt, node)) continue;
        const double *room = node->room.of;
        const double traits[] = {node->source->weight * 1e4,
                                 room[DIMENSION_CPU],
                                 room[DIMENSION_MEMORY] / (double)(64 * MIB),
                                 room[DIMENSION_PODS],
                                 room[DIMENSION_GPUS],
                                 room[DIMENSION_STORAGE] / (double)GIB,
                                 node->is_new};
        uint64_t id = 0;
        for (size_t i = 0; i < COUNT(traits); i++) id = id_mix(id, (uint64_t)(int64_t)MIN(traits[i], 1e18));
        struct id_slot *slot = id_map_at(attempt->arena, &by_id, id);
        struct node_stock *stock = slot->value;
        if (!stock) {
            stock = slot->value = *VEC_PUSH(attempt->arena, &stocks) = ARENA_NEW(attempt->arena, struct node_stock);
            stock->quality = 1;
        }
        *VEC_PUSH(attempt->arena, &stock->nodes) = node;
    }
    return stocks;
}

/* Templates take turns, so that new nodes spread over zones. */
static const struct pack_node *next_of(const struct pack_attempt *attempt, struct node_stock *stock) {
    for (size_t tried = 0; tried < stock->nodes.len; tried++, stock->next++) {
        const struct pack_node *node = stock->nodes.items[stock->next % stock->nodes.len];
        if (pack_can_open(attempt, node)) return node;
    }
    stock->nodes.len = 0;
    return NULL;
}

/* The share of the remaining pods that the node could hold if they could be cut. */
static double share_held(const struct pack_node *node, const struct footprint *demand) {
    double share = 1;
    DIMENSION_EACH (d)
        if (demand->of[d] > 0) share = MIN(share, MAX(node->room.of[d], 1) / demand->of[d]);
    return share;
}

/* Among those that hold the largest pod. A node that exists comes before any new one. */
static struct node_stock *best_stock(const struct pack_attempt *attempt, const stock_list *stocks,
                                     const struct node_filler *filler) {
    const struct footprint *largest = filler_largest(filler);
    struct node_stock *best = NULL;
    double best_value = 0;
    bool best_is_new = true;
    VEC_EACH (stock, stocks) {
        const struct pack_node *node = next_of(attempt, *stock);
        if (!node || !footprint_fits(largest, &node->room) || (node->is_new && !best_is_new)) continue;
        double value = share_held(node, filler_demand(filler)) * (*stock)->quality / node->source->weight;
        if (best && value <= best_value && node->is_new == best_is_new) continue;
        best = *stock;
        best_value = value;
        best_is_new = node->is_new;
    }
    return best;
}

/* Leaves the filler with a plan for the node. The choice is made again while trying a stock changes its rank. */
static const struct pack_node *choose_node(const struct pack_attempt *attempt, const stock_list *stocks,
                                           struct node_filler *filler) {
    enum { MOST_STOCKS_TRIED = 6 };
    struct node_stock *stock = best_stock(attempt, stocks, filler);
    for (int tried = 1; stock; tried++) {
        const struct pack_node *node = next_of(attempt, stock);
        stock->quality = filler_plan(filler, &node->room);
        struct node_stock *better = best_stock(attempt, stocks, filler);
        if (better == stock || tried == MOST_STOCKS_TRIED) {
            stock->next++;
            return node;
        }
        stock = better;
    }
    return NULL;
}

/* The pods of the tiers to come, which will fill what this one leaves free. */
struct later_pods {
    struct footprint mean;
    double count;
};

static struct later_pods pods_after(const struct pack_attempt *attempt, const struct pack_tier *tier) {
    struct later_pods later = {0};
    struct footprint sum = {0};
    const struct pack_problem *problem = attempt->problem;
    for (size_t i = problem->tiers.len - 1; problem->tiers.items[i] != tier; i--)
        footprint_shift(&sum, &problem->tiers.items[i]->demand, 1);
    later.count = sum.of[DIMENSION_PODS];
    if (later.count > 0) footprint_shift(&later.mean, &sum, 1 / later.count);
    return later;
}

/* How many of them the node would hold beside the filler's plan. */
static double room_for_later(const struct later_pods *later, const struct pack_node *node,
                             const struct node_filler *filler) {
    struct footprint planned = filler_planned(filler);
    double count = later->count;
    DIMENSION_EACH (d)
        if (later->mean.of[d] > 0) count = MIN(count, (node->room.of[d] - planned.of[d]) / later->mean.of[d]);
    return count >= 1 ? count - 0.5 : 0;
}

/* Where pods have a worth, the node is the one that holds most worth for its price. Such worths do not change as pods
 * are taken, so the last choice stays the best for as long as it can be repeated. */
static const struct pack_node *choose_by_worth(const struct pack_attempt *attempt, const stock_list *stocks,
                                               struct node_filler *filler, const struct later_pods *later,
                                               struct node_stock **last) {
    const struct pack_node *node = *last ? next_of(attempt, *last) : NULL;
    if (node && filler_repeat(filler)) return node;
    const struct node_stock *usual = best_stock(attempt, stocks, filler);
    if (!usual) return NULL;
    double best = -1;
    VEC_EACH (stock, stocks) {
        node = next_of(attempt, *stock);
        if (!node || node->is_new != usual->nodes.items[0]->is_new ||
            !footprint_fits(filler_largest(filler), &node->room))
            continue;
        double worth = filler_plan(filler, &node->room);
        double shared =
            room_for_later(later, node, filler) * footprint_bulk(&later->mean) / MAX(footprint_bulk(&node->room), 1e-9);
        double value = worth / (node->source->weight * MAX(1 - shared, 0.1));
        if (value <= best) continue;
        best = value;
        *last = *stock;
    }
    node = next_of(attempt, *last);
    filler_plan(filler, &node->room);
    return node;
}

static void carry_out(struct pack_attempt *attempt, struct node_filler *filler, size_t bin) {
    for (struct pack_pod *pod; (pod = filler_take(filler));) {
        if (pack_fits(attempt, pod, bin))
            pack_place(attempt, pod, bin);
        else
            *VEC_PUSH(attempt->arena, &attempt->unplaced) = pod;
    }
}

void pack_by_node(struct pack_attempt *attempt, const struct pack_tier *tier) {
    struct arena scratch = {0};
    struct node_filler *filler = filler_new(&scratch, attempt->variation);
    VEC_EACH (pod, &tier->pods)
        if (!attempt->pod_is_placed[(*pod)->index] && !(attempt->is_checked && (*pod)->is_particular))
            filler_add(filler, &(*pod)->size, attempt->worths ? attempt->worths[(*pod)->index] : 0, *pod);
    filler_start(filler);
    const double *pods_left = &filler_demand(filler)->of[DIMENSION_PODS];
    for (size_t bin = 0; bin<attempt->bins.len && * pods_left> 0; bin++) {
        if (!pack_tier_allows(tier, attempt->bins.items[bin].node)) continue;
        filler_plan(filler, &attempt->bins.items[bin].room);
        carry_out(attempt, filler, bin);
    }
    stock_list stocks = *pods_left > 0 ? stocks_for(attempt, tier) : (stock_list){0};
    struct later_pods later =
        attempt->worths && attempt->variation % 2 == 0 ? pods_after(attempt, tier) : (struct later_pods){0};
    for (struct node_stock *last = NULL; *pods_left > 0;) {
        const struct pack_node *node = attempt->worths ? choose_by_worth(attempt, &stocks, filler, &later, &last)
                                                       : choose_node(attempt, &stocks, filler);
        if (node) later.count -= room_for_later(&later, node, filler);
        if (node)
            carry_out(attempt, filler, pack_open(attempt, node));
        else
            *VEC_PUSH(attempt->arena, &attempt->unplaced) = filler_take_largest(filler);
        if (attempt->bins.len % NODES_TO_FORGET == 0)
            VEC_EACH (stock, &stocks) (*stock)->quality = 1;
    }
    attempt->effort += filler_effort(filler);
    arena_release(&scratch);
}
