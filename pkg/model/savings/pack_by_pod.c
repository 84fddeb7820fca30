#include "model/savings/pack_by_pod.h"

#include "model/packing/fit.h"
#include "model/packing/search.h"

/* Odd variations take the first node that fits and open the cheapest. The others level the nodes, and open the one
 * that gives most for its price. */
static bool levels_nodes(const struct pack_attempt *attempt) { return attempt->variation % 2 == 0; }

static bool is_better_to_open(const struct pack_attempt *attempt, const struct pack_node *a,
                              const struct pack_node *b) {
    if (!b || a->is_new != b->is_new) return !b || b->is_new;
    if (!levels_nodes(attempt)) return a->source->weight < b->source->weight;
    struct footprint room_a = a->room, room_b = b->room;
    room_a.of[DIMENSION_GPUS] = room_b.of[DIMENSION_GPUS] = 0;
    return a->source->weight * footprint_bulk(&room_b) < b->source->weight * footprint_bulk(&room_a);
}

static void open_each_domain(struct pack_attempt *attempt, const struct pack_tier *tier, const char *key) {
    struct id_map covered = {0}, best = {0};
    VEC_EACH (bin, &attempt->bins) {
        const char *value = labels_get(&bin->node->facts.meta.labels, key);
        if (value && pack_tier_allows(tier, bin->node))
            id_map_at(attempt->arena, &covered, id_of_name("", value))->count = 1;
    }
    VEC_EACH (node, &attempt->problem->nodes) {
        const char *value = labels_get(&node->facts.meta.labels, key);
        if (!value || node->is_new || !pack_tier_allows(tier, node)) continue;
        if (id_map_get(&covered, id_of_name("", value)).count) continue;
        struct id_slot *slot = id_map_at(attempt->arena, &best, id_of_name("", value));
        if (is_better_to_open(attempt, node, slot->value)) slot->value = node;
    }
    VEC_EACH (node, &attempt->problem->nodes)
        if (id_map_find(&best, "", text_or(labels_get(&node->facts.meta.labels, key), "")) == node)
            pack_open(attempt, node);
}

void pack_open_domains(struct pack_attempt *attempt, const struct pack_tier *tier) {
    struct id_map seen = {0};
    VEC_EACH (pod, &tier->pods) {
        VEC_EACH (spread, &(*pod)->simulated->facts->rules->spreads) {
            const char *key = spread->term.topology_key;
            if (!text_equal(key, NODE_HOSTNAME_LABEL) &&
                !id_map_at(attempt->arena, &seen, id_of_name("", key))->count++)
                open_each_domain(attempt, tier, key);
        }
    }
}

static uint64_t likeness_of(const struct pack_node *node) {
    return id_mix(id_of_name(node->source->kind.zone, node->source->group->name), node->is_new);
}

/* If a node refuses the pod, so most likely would the others of its group and zone. */
static bool open_for(struct pack_attempt *attempt, struct pack_pod *pod) {
    enum { MOST_REFUSALS = 24 };
    uint64_t refused[MOST_REFUSALS];
    for (size_t refusals = 0; refusals < MOST_REFUSALS; refusals++) {
        const struct pack_node *best = NULL;
        VEC_EACH (node, &attempt->problem->nodes) {
            if (!pack_can_open(attempt, node) || !pack_tier_allows(pod->tier, node) ||
                !is_better_to_open(attempt, node, best) || !footprint_fits(&pod->size, &node->room))
                continue;
            size_t i = 0;
            for (uint64_t likeness = refusals ? likeness_of(node) : 0; i < refusals && refused[i] != likeness;) i++;
            if (i == refusals) best = node;
        }
        if (!best) return false;
        if (pack_open_for(attempt, best, pod)) return true;
        refused[refusals] = likeness_of(best);
    }
    return false;
}

static bool place_anywhere(struct pack_attempt *attempt, struct pack_pod *pod, bool may_open) {
    size_t bin = search_find_node(attempt->problem->sim, pod->simulated, 0);
    if (bin == NO_NODE) return may_open && open_for(attempt, pod);
    pack_place(attempt, pod, bin);
    return true;
}

/* The bins that a tier may use, looked at a few at a time. */
struct bin_ring {
    VEC(size_t) bins;
    size_t next, known;
};

static double share_left(const struct pack_bin *bin, const struct pack_pod *pod) {
    const struct node *node = &bin->node->facts;
    double least = (bin->room.of[DIMENSION_PODS] - 1) / (double)node->max_pods;
    RESOURCE_EACH (r) least = MIN(least, (bin->room.of[r] - pod->size.of[r]) / (double)MAX(node->allocatable.of[r], 1));
    return least;
}

/* Takes the emptiest of the next few nodes, so that room is left in every domain for the replicas to come. */
static bool place_levelly(struct pack_attempt *attempt, struct bin_ring *ring, struct pack_pod *pod) {
    enum { BINS_COMPARED = 13 };
    for (; ring->known < attempt->bins.len; ring->known++)
        if (pack_tier_allows(pod->tier, attempt->bins.items[ring->known].node))
            *VEC_PUSH(attempt->arena, &ring->bins) = ring->known;
    size_t best = NO_NODE;
    double most_left = 0;
    for (size_t i = 0; i < MIN(ring->bins.len, (size_t)BINS_COMPARED); i++) {
        size_t bin = ring->bins.items[ring->next++ % ring->bins.len];
        double left = share_left(&attempt->bins.items[bin], pod);
        if ((best != NO_NODE && left <= most_left) || !pack_fits(attempt, pod, bin)) continue;
        best = bin;
        most_left = left;
    }
    if (best != NO_NODE) pack_place(attempt, pod, best);
    return best != NO_NODE;
}

/* Neighbours in a list that fit the same nodes, as replicas do. */
struct pod_run {
    struct pack_pod **pods;
    size_t count;
    int turn;
    double bulk;
};

/* A spread over hosts needs room on every node, so it goes first. Affinity needs the others in place. */
static int turn_of(const struct pod_rules *rules) {
    if (rules->affinity.len) return 2;
    VEC_EACH (spread, &rules->spreads)
        if (text_equal(spread->term.topology_key, NODE_HOSTNAME_LABEL)) return 0;
    return 1;
}

static int compare_runs(const void *left, const void *right) {
    const struct pod_run *a = left, *b = right;
    if (a->turn != b->turn) return a->turn - b->turn;
    if (a->bulk != b->bulk) return a->bulk > b->bulk ? -1 : 1;
    return a->pods < b->pods ? -1 : 1;
}

void pack_by_pod(struct pack_attempt *attempt, const struct pack_tier *tier) {
    VEC(struct pod_run) runs = {0};
    VEC_EACH (pod, &tier->pods) {
        if (!(*pod)->is_particular) continue;
        struct pod_run *run = runs.len ? &runs.items[runs.len - 1] : NULL;
        if (run && run->pods + run->count == pod && fit_alike(run->pods[0]->simulated, (*pod)->simulated))
            run->count++;
        else
            *VEC_PUSH(attempt->arena, &runs) = (struct pod_run){.pods = pod,
                                                                .count = 1,
                                                                .turn = turn_of((*pod)->simulated->facts->rules),
                                                                .bulk = footprint_bulk(&(*pod)->size)};
    }
    VEC_SORT(&runs, compare_runs);
    struct bin_ring ring = {0};
    VEC_EACH (run, &runs) {
        bool goes_on = true;
        for (struct pack_pod **pod = run->pods; pod < run->pods + run->count; pod++) {
            goes_on = goes_on && ((levels_nodes(attempt) && place_levelly(attempt, &ring, *pod)) ||
                                  place_anywhere(attempt, *pod, true));
            if (!goes_on) *VEC_PUSH(attempt->arena, &attempt->unplaced) = *pod;
        }
    }
}

void pack_unplaced(struct pack_attempt *attempt, bool may_open) {
    pack_pod_list *unplaced = &attempt->unplaced;
    size_t kept = 0;
    VEC_EACH (pod, unplaced) {
        bool is_hopeless = kept && fit_alike(unplaced->items[kept - 1]->simulated, (*pod)->simulated);
        if (is_hopeless || !place_anywhere(attempt, *pod, may_open)) unplaced->items[kept++] = *pod;
    }
    unplaced->len = kept;
}
