#include "model/savings/shapes.h"

#include <math.h>

/* A price list gives a machine's whole size. The kubelet keeps about a tenth of it from pods. */
static const double allocatable_share = 0.9;
static const double lopsided = 0.6, least_gain = 0.05;
enum { TYPES_TRIED = 3, FEWEST_NODES = 2 };

/* A group's part of the layout. */
struct group_load {
    const struct fleet_node *example;
    int64_t nodes;
    double hourly;
    struct footprint allocatable, residents, moving, largest;
    VEC(struct footprint) pods;
};

struct type_offer {
    const char *instance_type;
    struct footprint room;
    double hourly, least_cost;
};
typedef VEC(struct type_offer) offer_list;

struct shape_search {
    struct arena *arena;
    const struct pack_request *request;
    const struct price_list *prices;
    VEC(const struct fleet_node *) kinds; /* One node for each instance type and capacity type in the cluster. */
};

static struct group_load *loads_of(struct arena *arena, const struct fleet *fleet, const struct layout *layout) {
    struct group_load *loads = ARENA_ARRAY(arena, struct group_load, fleet->groups.len);
    VEC_EACH (node, &layout->nodes) {
        struct group_load *load = &loads[node->source->group->index];
        struct footprint size = footprint_of(&node->source->node->allocatable, node->source->node->max_pods);
        load->example = node->source;
        load->nodes++;
        load->hourly += node->source->kept ? NAN : node->source->hourly;
        footprint_shift(&load->allocatable, &size, 1);
    }
    VEC_EACH (pod, &layout->pods) {
        struct group_load *load = &loads[layout->nodes.items[pod->node].source->group->index];
        struct footprint size = footprint_of(&fleet_pod_facts(pod->pod, layout->stage)->requests, 1);
        footprint_shift(pod->pod->is_resident ? &load->residents : &load->moving, &size, 1);
        if (pod->pod->is_resident) continue;
        *VEC_PUSH(arena, &load->pods) = size;
        DIMENSION_EACH (d) load->largest.of[d] = MAX(load->largest.of[d], size.of[d]);
    }
    return loads;
}

static void add_offer(const struct shape_search *search, const struct group_load *load, offer_list *offers,
                      struct type_offer offer) {
    double nodes = 1;
    if (isnan(offer.hourly)) return;
    RESOURCE_EACH (r) offer.room.of[r] *= search->request->max_utilization;
    footprint_shift(&offer.room, &load->residents, -1 / (double)load->nodes);
    if (!footprint_fits(&load->largest, &offer.room)) return;
    DIMENSION_EACH (d)
        if (load->moving.of[d] > 0) nodes = MAX(nodes, load->moving.of[d] / offer.room.of[d]);
    offer.least_cost = MAX(ceil(nodes), (double)MIN(load->nodes, FEWEST_NODES)) * offer.hourly;
    *VEC_PUSH(search->arena, offers) = offer;
}

static int compare_offers(const void *left, const void *right) {
    const struct type_offer *a = left, *b = right;
    if (a->least_cost != b->least_cost) return a->least_cost < b->least_cost ? -1 : 1;
    return strcmp(a->instance_type, b->instance_type);
}

static bool have_same_label(const struct fleet_node *a, const struct fleet_node *b, const char *key) {
    return text_equal(labels_get(&a->node->meta.labels, key), labels_get(&b->node->meta.labels, key));
}

static offer_list offers_for(const struct shape_search *search, const struct group_load *load) {
    const struct fleet_node *own = load->example;
    offer_list offers = {0};
    VEC_EACH (each, &search->kinds) {
        const struct fleet_node *node = *each;
        if (text_equal(node->kind.capacity_type, own->kind.capacity_type) &&
            have_same_label(node, own, "kubernetes.io/arch") && have_same_label(node, own, "kubernetes.io/os"))
            add_offer(search, load, &offers,
                      (struct type_offer){.instance_type = node->kind.instance_type,
                                          .room = footprint_of(&node->node->allocatable, node->node->max_pods),
                                          .hourly = node->hourly});
    }
    VEC_EACH (each, &search->prices->rows) {
        const struct price_row *row = *each;
        struct node_kind kind = own->kind;
        kind.instance_type = row->kind.instance_type;
        if (!row->capacity[RESOURCE_CPU] || !row->capacity[RESOURCE_MEMORY] || prices_find(search->prices, kind) != row)
            continue;
        struct type_offer offer = {.instance_type = kind.instance_type,
                                   .room = footprint_of(&own->node->allocatable, own->node->max_pods),
                                   .hourly = row->hourly};
        offer.room.of[DIMENSION_GPUS] = 0;
        RESOURCE_EACH (r) offer.room.of[r] = (double)row->capacity[r] * allocatable_share;
        add_offer(search, load, &offers, offer);
    }
    VEC_SORT(&offers, compare_offers);
    return offers;
}

static int64_t nodes_needed(const struct group_load *load, const struct footprint *room) {
    struct arena scratch = {0};
    struct node_filler *filler = filler_new(&scratch, 0);
    VEC_EACH (size, &load->pods) filler_add(filler, size, 0, size);
    filler_start(filler);
    int64_t nodes = 0;
    for (; filler_largest(filler); nodes++) {
        filler_plan(filler, room);
        while (filler_take(filler)) continue;
    }
    arena_release(&scratch);
    return MAX(nodes, MIN(load->nodes, FEWEST_NODES));
}

static struct shape_advice advise_group(const struct shape_search *search, const struct group_load *load) {
    struct shape_advice advice = {.group = load->example->group};
    double *used = advice.utilization, best = load->hourly * (1 - least_gain);
    RESOURCE_EACH (r) used[r] = (load->moving.of[r] + load->residents.of[r]) / MAX(load->allocatable.of[r], 1);
    advice.wasted = used[RESOURCE_CPU] < used[RESOURCE_MEMORY] ? RESOURCE_CPU : RESOURCE_MEMORY;
    if (used[advice.wasted] >= lopsided * MAX(used[RESOURCE_CPU], used[RESOURCE_MEMORY])) return advice;
    offer_list offers = offers_for(search, load);
    for (size_t i = 0; i < MIN(offers.len, (size_t)TYPES_TRIED) && offers.items[i].least_cost < best; i++) {
        const struct type_offer *offer = &offers.items[i];
        if (text_equal(offer->instance_type, load->example->kind.instance_type)) continue;
        int64_t nodes = nodes_needed(load, &offer->room);
        if ((double)nodes * offer->hourly >= best) continue;
        best = (double)nodes * offer->hourly;
        advice.instance_type = offer->instance_type;
        advice.nodes = nodes;
        advice.worth = (load->hourly - best) * HOURS_PER_MONTH;
    }
    return advice;
}

shape_advice_list shapes_advise(struct arena *arena, const struct pack_request *request, const struct layout *layout,
                                const struct price_list *prices) {
    struct arena scratch = {0};
    struct shape_search search = {.arena = &scratch, .request = request, .prices = prices};
    struct id_map seen = {0};
    VEC_EACH (node, &request->fleet->nodes)
        if (*node->kind.instance_type &&
            !id_map_at(&scratch, &seen, id_of_name(node->kind.instance_type, node->kind.capacity_type))->count++)
            *VEC_PUSH(&scratch, &search.kinds) = node;
    const struct group_load *loads = loads_of(&scratch, request->fleet, layout);
    shape_advice_list list = {0};
    for (const struct group_load *load = loads; load < loads + request->fleet->groups.len; load++) {
        if (!load->pods.len || isnan(load->hourly)) continue;
        struct shape_advice advice = advise_group(&search, load);
        if (advice.instance_type) *VEC_PUSH(arena, &list) = advice;
    }
    arena_release(&scratch);
    return list;
}
