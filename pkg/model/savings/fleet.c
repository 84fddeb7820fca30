#include "model/savings/fleet.h"

#include <math.h>

#include "model/packing/drain_rules.h"

static struct fleet_group *group_named(struct arena *arena, struct fleet *fleet, struct id_map *groups,
                                       const char *name) {
    struct id_slot *slot = id_map_at(arena, groups, id_of_name("", name));
    if (slot->value) return slot->value;
    struct fleet_group *group = slot->value = ARENA_NEW(arena, struct fleet_group);
    *group = (struct fleet_group){.name = name, .max = INT64_MAX};
    return *VEC_PUSH(arena, &fleet->groups) = group;
}

/* Gives the groups of Cluster API's nodes, by the nodes' names. */
static struct id_map add_managed_groups(struct arena *arena, struct fleet *fleet, struct id_map *groups) {
    struct id_map by_node = {0};
    VEC_EACH (managed, &fleet->snapshot->groups) {
        struct fleet_group *group = NULL;
        VEC_EACH (machine, &managed->machines) {
            if (!machine->node) continue;
            if (!group)
                group = group_named(arena, fleet, groups,
                                    id_map_find(groups, "", managed->name) ? managed->id : managed->name);
            id_map_at(arena, &by_node, id_of_name("", machine->node->meta.name))->value = group;
        }
        if (!group || managed->skipped) continue;
        group->min = managed->min;
        group->max = managed->max;
    }
    return by_node;
}

static bool is_control_plane(const struct node *node) {
    return labels_get(&node->meta.labels, "node-role.kubernetes.io/control-plane") ||
           labels_get(&node->meta.labels, "node-role.kubernetes.io/master");
}

static int compare_groups(const void *left, const void *right) {
    return strcmp((*(struct fleet_group *const *)left)->name, (*(struct fleet_group *const *)right)->name);
}

static int compare_nodes(const void *left, const void *right) {
    const struct fleet_node *a = left, *b = right;
    if (a->rank_in_zone != b->rank_in_zone) return a->rank_in_zone < b->rank_in_zone ? -1 : 1;
    int order = strcmp(a->kind.zone, b->kind.zone);
    if (order) return order;
    return a->pods != b->pods ? (a->pods > b->pods ? -1 : 1) : strcmp(a->node->meta.name, b->node->meta.name);
}

static void order_nodes(struct arena *arena, struct fleet *fleet) {
    struct id_map pods = {0}, seen = {0};
    VEC_EACH (pod, &fleet->snapshot->pods)
        id_map_at(arena, &pods, id_of_name("", text_or(pod->node, "")))->count += pod->facts->stage == POD_STAGE_BOUND;
    VEC_EACH (node, &fleet->nodes) node->pods = id_map_get(&pods, id_of_name("", node->node->meta.name)).count;
    VEC_SORT(&fleet->nodes, compare_nodes);
    VEC_EACH (node, &fleet->nodes)
        node->rank_in_zone = id_map_at(arena, &seen, id_of_name(node->kind.instance_type, node->kind.zone))->count++;
    VEC_SORT(&fleet->nodes, compare_nodes);
    for (size_t i = 0; i < fleet->nodes.len; i++) fleet->nodes.items[i].index = i;
}

static void add_nodes(struct arena *arena, struct fleet *fleet, const struct price_list *prices,
                      const struct settings *settings) {
    /* Nodes that cost nothing are still to be as few as possible. */
    static const double least_weight = 1e-6;
    struct id_map groups = {0}, managed = add_managed_groups(arena, fleet, &groups);
    fleet->nodes.items = ARENA_ARRAY(arena, struct fleet_node, fleet->snapshot->nodes.len);
    VEC_EACH (each, &fleet->snapshot->nodes) {
        const struct node *node = *each;
        const struct fleet_group *group = id_map_find(&managed, "", node->meta.name);
        double hourly = prices_of_node(prices, settings, node);
        fleet->nodes.items[fleet->nodes.len++] = (struct fleet_node){
            .node = node,
            .attach_limits = id_map_find(&fleet->snapshot->csi_nodes, "", node->meta.name),
            .group = group ? group : group_named(arena, fleet, &groups, node_group_name(arena, &node->meta.labels)),
            .kind = node_kind_of(&node->meta.labels),
            .hourly = hourly,
            .weight = fmax(isnan(hourly) ? prices_assumed(settings, &node->allocatable) : hourly, least_weight),
            .kept = is_control_plane(node)      ? "runs the control plane"
                    : node->scale_down_disabled ? "is annotated scale-down-disabled"
                                                : NULL,
            .takes_pods = node->ready && !node->cordoned && !node->leaving};
    }
    VEC_SORT(&fleet->groups, compare_groups);
    for (size_t i = 0; i < fleet->groups.len; i++) fleet->groups.items[i]->index = i;
    order_nodes(arena, fleet);
}

static void add_pods(struct arena *arena, struct fleet *fleet, const struct settings *settings, int64_t now) {
    struct id_map nodes = {0};
    VEC_EACH (node, &fleet->nodes) id_map_at(arena, &nodes, id_of_name("", node->node->meta.name))->value = node;
    struct drain_rules rules = drain_rules_make(arena, fleet->snapshot, settings, now);
    fleet->pods.items = ARENA_ARRAY(arena, struct fleet_pod, fleet->snapshot->pods.len);
    VEC_EACH (known, &fleet->snapshot->pods) {
        const struct pod_scheduling *facts = known->facts;
        const struct fleet_node *node = id_map_find(&nodes, "", text_or(known->node, ""));
        bool is_resident = facts->daemon || facts->mirror;
        if (facts->stage == POD_STAGE_INERT || known->meta->deleted) continue;
        if (!node && (is_resident || facts->stage == POD_STAGE_BOUND)) continue;
        struct fleet_pod *pod = &fleet->pods.items[fleet->pods.len++];
        *pod = (struct fleet_pod){
            .meta = known->meta, .today = facts, .advised = facts, .node = node, .is_resident = is_resident};
        id_map_at(arena, &fleet->pod_by_name, id_of_name(known->meta->namespace, known->meta->name))->value = pod;
        if (!node || is_resident) continue;
        pod->stays = drain_blocking_reason(&rules, *known);
        if (!pod->stays) pod->stays = drain_budget_reason(&rules, *known);
    }
}

struct fleet *fleet_make(struct arena *arena, const struct cluster_snapshot *snapshot, const struct price_list *prices,
                         const struct settings *settings, int64_t now) {
    struct fleet *fleet = ARENA_NEW(arena, struct fleet);
    fleet->snapshot = snapshot;
    add_nodes(arena, fleet, prices, settings);
    add_pods(arena, fleet, settings, now);
    return fleet;
}

const struct pod_scheduling *fleet_resized(struct arena *arena, const struct pod_scheduling *facts,
                                           const int64_t requests[RESOURCE_COUNT]) {
    if (!memcmp(facts->requests.of, requests, sizeof facts->requests.of)) return facts;
    struct pod_scheduling *resized = ARENA_NEW(arena, struct pod_scheduling);
    *resized = *facts;
    RESOURCE_EACH (r) {
        resized->requests.of[r] = MIN(requests[r], RESOURCE_LIST_MAX);
        resized->size_id = id_mix(resized->size_id, (uint64_t)requests[r]);
    }
    return resized;
}
