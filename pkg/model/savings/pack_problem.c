#include "model/savings/pack_problem.h"

#include "model/packing/fit.h"

void pack_node_rename(struct arena *arena, struct pack_node *node, const char *name) {
    struct labels *labels = &node->facts.meta.labels;
    struct label *copy = ARENA_ARRAY(arena, struct label, labels->len);
    for (size_t i = 0; i < labels->len; i++) {
        copy[i] = labels->items[i];
        if (text_equal(copy[i].key, NODE_HOSTNAME_LABEL)) copy[i].value = name;
    }
    labels->items = copy;
    node->facts.meta.name = name;
}

static void fix_pod(struct arena *arena, struct pack_node *node, struct pack_pod *pod) {
    *VEC_PUSH(arena, &node->fixed) = pod;
    footprint_shift(&node->room, &pod->size, -1);
}

static void add_nodes(struct arena *arena, struct pack_problem *problem) {
    const struct fleet *fleet = problem->request->fleet;
    problem->nodes.items = ARENA_ARRAY(arena, struct pack_node, problem->nodes.cap = fleet->nodes.len);
    VEC_EACH (source, &fleet->nodes) {
        struct pack_node *node = VEC_PUSH(arena, &problem->nodes);
        *node = (struct pack_node){
            .source = source, .facts = *source->node, .index = source->index, .is_kept = source->kept != NULL};
        int64_t millionths = (int64_t)(problem->request->max_utilization * 1e6 + 0.5);
        RESOURCE_EACH (r)
            node->facts.allocatable.of[r] = (int64_t)((__int128)node->facts.allocatable.of[r] * millionths / 1000000);
        node->room = footprint_of(&node->facts.allocatable, node->facts.max_pods);
    }
}

/* A new node is taken to be like one that exists, with the same residents. */
static void add_templates(struct arena *arena, struct pack_problem *problem) {
    struct id_map seen = {0};
    VEC_EACH (source, &problem->request->fleet->nodes) {
        uint64_t id = id_mix(id_of_name(source->kind.instance_type, source->kind.zone), source->group->index);
        id = id_mix(id_mix(id, (uint64_t)source->node->allocatable.of[RESOURCE_CPU]), source->node->taints.len);
        if (!source->takes_pods || source->kept || id_map_at(arena, &seen, id)->count++) continue;
        struct pack_node template = problem->nodes.items[source->index];
        template.index = problem->nodes.len;
        template.is_new = true;
        template.fixed.cap = template.fixed.len;
        pack_node_rename(arena, &template, "(new)");
        *VEC_PUSH(arena, &problem->nodes) = template;
    }
}

static bool offers_all(const struct node *node, const struct resource_list *requests) {
    VEC_EACH (other, &requests->others)
        if (other->amount && !resource_list_other(&node->allocatable, other->name)) return false;
    return true;
}

struct tier_index {
    struct id_map by_rules, by_nodes;
    uint64_t *scratch;
};

static struct pack_tier *tier_of(struct arena *arena, struct pack_problem *problem, struct tier_index *index,
                                 const struct sim_pod *pod) {
    uint64_t rules_id = id_mix(pod->facts->placement_id, pod->volumes->id), nodes_id = 0;
    VEC_EACH (other, &pod->facts->requests.others)
        if (other->amount) rules_id = id_mix_text(rules_id, other->name);
    struct id_slot *by_rules = id_map_at(arena, &index->by_rules, rules_id);
    if (by_rules->value) return by_rules->value;
    size_t count = 0, bytes = (problem->nodes.len / 64 + 1) * sizeof(uint64_t);
    memset(index->scratch, 0, bytes);
    VEC_EACH (node, &problem->nodes) {
        if (!node->source->takes_pods || fit_placement(pod, &node->facts).what ||
            !offers_all(&node->facts, &pod->facts->requests))
            continue;
        index->scratch[node->index / 64] |= UINT64_C(1) << node->index % 64;
        nodes_id = id_mix(nodes_id, node->index);
        count++;
    }
    struct id_slot *by_nodes = id_map_at(arena, &index->by_nodes, nodes_id);
    if (!by_nodes->value) {
        struct pack_tier *tier = by_nodes->value = ARENA_NEW(arena, struct pack_tier);
        *tier = (struct pack_tier){.allowed = memcpy(arena_alloc(arena, bytes), index->scratch, bytes),
                                   .allowed_count = count,
                                   .order = problem->tiers.len};
        *VEC_PUSH(arena, &problem->tiers) = tier;
    }
    return by_rules->value = by_nodes->value;
}

static bool fits_an_empty_node(const struct pack_problem *problem, const struct pack_pod *pod) {
    for (size_t i = 0; i < problem->nodes.len; i++) {
        const struct pack_node *node = &problem->nodes.items[(pod->tier->roomy + i) % problem->nodes.len];
        if (!pack_tier_allows(pod->tier, node) || !footprint_fits(&pod->size, &node->room)) continue;
        pod->tier->roomy = node->index;
        return true;
    }
    return false;
}

static const char *reason_to_stay(struct arena *arena, const struct pack_problem *problem, const struct pack_pod *pod) {
    const struct sim_pod *simulated = pod->simulated;
    if (simulated->volumes->impossible) return arena_printf(arena, "is held since %s", simulated->volumes->impossible);
    if (pod->source->node && fit_unknown(simulated))
        return arena_printf(arena, "depends on %s", fit_unknown(simulated));
    if (!pod->tier->allowed_count) return "may be scheduled on no node";
    if (fits_an_empty_node(problem, pod)) return NULL;
    return arena_printf(arena, "fits no node within %g%%", problem->request->max_utilization * PERCENT);
}

/* A pod that stays may pass the highest utilisation, but cannot grow past what its node has. */
static void keep_in_place(struct arena *arena, struct pack_problem *problem, struct pack_pod *pod) {
    const struct fleet_node *home = pod->source->node;
    pod->is_homeless = !home;
    if (!home) return;
    struct pack_node *node = &problem->nodes.items[home->index];
    node->is_kept = true;
    RESOURCE_EACH (r) {
        int64_t wanted = pod->simulated->facts->requests.of[r];
        double spare = node->room.of[r] + (double)(home->node->allocatable.of[r] - node->facts.allocatable.of[r]);
        pod->is_homeless |= wanted > pod->source->today->requests.of[r] && (double)wanted > spare;
    }
    if (pod->is_homeless)
        pod->stays = arena_printf(arena, "%s, and its node has no room for its new size", pod->stays);
    else
        fix_pod(arena, node, pod);
}

static int compare_tiers(const void *left, const void *right) {
    const struct pack_tier *a = *(struct pack_tier *const *)left, *b = *(struct pack_tier *const *)right;
    if (a->allowed_count != b->allowed_count) return a->allowed_count < b->allowed_count ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void sort_into_tiers(struct arena *arena, struct pack_problem *problem) {
    struct tier_index index = {.scratch = ARENA_ARRAY(arena, uint64_t, problem->nodes.len / 64 + 1)};
    VEC_EACH (pod, &problem->pods) {
        if (pod->source->is_resident || pod->stays) continue;
        const struct sim_pod *simulated = pod->simulated;
        pod->tier = tier_of(arena, problem, &index, simulated);
        if ((pod->stays = reason_to_stay(arena, problem, pod))) continue;
        pod->is_particular = simulated->facts->rules->ports.len || simulated->volumes->attachments.others.len ||
                             !footprint_covers(&simulated->facts->requests) ||
                             topology_concerns(problem->sim->topology, simulated->peers);
        problem->has_particular |= pod->is_particular;
        *VEC_PUSH(arena, &pod->tier->pods) = pod;
        footprint_shift(&pod->tier->demand, &pod->size, 1);
    }
    VEC_SORT(&problem->tiers, compare_tiers);
}

struct pack_problem *pack_problem_make(struct arena *arena, const struct pack_request *request,
                                       const char *const *stays) {
    struct pack_problem *problem = ARENA_NEW(arena, struct pack_problem);
    *problem = (struct pack_problem){.request = request, .sim = sim_new(arena, request->fleet->snapshot)};
    add_nodes(arena, problem);
    problem->pods.items = ARENA_ARRAY(arena, struct pack_pod, problem->pods.len = request->pods.len);
    for (size_t i = 0; i < request->pods.len; i++) {
        const struct fleet_pod *source = request->pods.items[i];
        const struct pod_scheduling *facts = fleet_pod_facts(source, request->stage);
        struct pack_pod *pod = &problem->pods.items[i];
        *pod = (struct pack_pod){
            .source = source,
            .simulated = sim_declare(problem->sim, (struct known_pod){.meta = source->meta, .facts = facts}),
            .size = footprint_of(&facts->requests, 1),
            .stays = source->stays ? source->stays : stays[i],
            .index = i};
        if (source->is_resident) fix_pod(arena, &problem->nodes.items[source->node->index], pod);
    }
    add_templates(arena, problem);
    sort_into_tiers(arena, problem);
    VEC_EACH (pod, &problem->pods)
        if (pod->stays) keep_in_place(arena, problem, pod);
    sim_mark(problem->sim);
    return problem;
}
