#include "model/packing/sim.h"

#include "model/packing/search.h"

struct sim_change {
    enum { NODE_ADDED, POD_PLACED, NODE_WITHDRAWN } kind;
    uint32_t node;
};

struct sim *sim_new(struct arena *arena, const struct cluster_snapshot *snapshot) {
    struct sim *sim = ARENA_NEW(arena, struct sim);
    *sim = (struct sim){.arena = arena,
                        .snapshot = snapshot,
                        .topology = topology_new(arena, snapshot),
                        .search = search_new(arena),
                        .claim_users = volume_users_count(arena, snapshot)};
    return sim;
}

struct sim_pod *sim_declare(struct sim *sim, struct known_pod known) {
    const struct pod_scheduling *facts = known.facts;
    static const struct volume_needs no_volumes = {0};
    struct sim_pod *pod = ARENA_NEW(sim->arena, struct sim_pod);
    *pod = (struct sim_pod){
        .meta = known.meta, .facts = facts, .bound_to = text_or(known.node, ""), .volumes = &no_volumes};
    if (facts->rules->claims.len) {
        struct volume_needs *volumes = ARENA_NEW(sim->arena, struct volume_needs);
        *volumes = volume_needs_of(sim->arena, sim->snapshot, &sim->claim_users, known);
        pod->volumes = volumes;
    }
    uint64_t id = facts->rules->spreads.len ? id_mix(facts->peers_id, facts->placement_id) : facts->peers_id;
    struct id_slot *peers = id_map_at(sim->arena, &sim->peers, id);
    if (!peers->value) peers->value = topology_declare(sim->topology, known);
    pod->peers = peers->value;
    return pod;
}

/* Changes before the first mark can never be undone, so they are not recorded. */
static void record(struct sim *sim, struct sim_change change) {
    if (sim->undoable) *VEC_PUSH(sim->arena, &sim->changes) = change;
}

size_t sim_add_node(struct sim *sim, const struct node *node, const struct csi_node *limits, bool open) {
    size_t index = sim->nodes.len;
    *VEC_PUSH(sim->arena, &sim->nodes) = (struct sim_node){.facts = node, .attach_limits = limits, .open = open};
    topology_set_node(sim->topology, index, node);
    topology_count_node(sim->topology, index, 1);
    search_room_appeared(sim, index);
    record(sim, (struct sim_change){.kind = NODE_ADDED, .node = (uint32_t)index});
    return index;
}

static void count_requests(struct arena *arena, struct sim_node *node, const struct sim_pod *pod, int change) {
    resource_list_add(arena, &node->requested, &pod->facts->requests, change);
    resource_list_add(arena, &node->attached, &pod->volumes->attachments, change);
}

void sim_node_add(struct arena *arena, struct sim_node *node, struct sim_pod *pod) {
    *VEC_PUSH(arena, &node->pods) = pod;
    VEC_EACH (port, &pod->facts->rules->ports) *VEC_PUSH(arena, &node->ports) = port;
    VEC_EACH (shared, &pod->volumes->shared) {
        *resource_list_at(arena, &node->attached, shared->driver) += !sim_node_has_claim(node, shared->claim);
        *VEC_PUSH(arena, &node->shared_claims) = shared->claim;
    }
    count_requests(arena, node, pod, 1);
}

void sim_place(struct sim *sim, struct sim_pod *pod, size_t index) {
    sim_node_add(sim->arena, &sim->nodes.items[index], pod);
    topology_count_pod(sim->topology, pod->peers, index, 1);
    record(sim, (struct sim_change){.kind = POD_PLACED, .node = (uint32_t)index});
}

static void unplace_last(struct sim *sim, size_t index) {
    struct sim_node *node = &sim->nodes.items[index];
    const struct sim_pod *pod = node->pods.items[--node->pods.len];
    node->ports.len -= pod->facts->rules->ports.len;
    node->shared_claims.len -= pod->volumes->shared.len;
    VEC_EACH (shared, &pod->volumes->shared)
        *resource_list_at(sim->arena, &node->attached, shared->driver) -= !sim_node_has_claim(node, shared->claim);
    count_requests(sim->arena, node, pod, -1);
    topology_count_pod(sim->topology, pod->peers, index, -1);
    search_room_appeared(sim, index);
    search_forget_full(sim);
}

static void set_withdrawn(struct sim *sim, size_t index, bool withdrawn) {
    struct sim_node *node = &sim->nodes.items[index];
    node->withdrawn = withdrawn;
    int change = withdrawn ? -1 : 1;
    VEC_EACH (pod, &node->pods) topology_count_pod(sim->topology, (*pod)->peers, index, change);
    topology_count_node(sim->topology, index, change);
    if (withdrawn)
        search_node_withdrawn(sim, index);
    else
        search_node_returned(sim, index);
}

void sim_withdraw(struct sim *sim, size_t index) {
    set_withdrawn(sim, index, true);
    record(sim, (struct sim_change){.kind = NODE_WITHDRAWN, .node = (uint32_t)index});
}

size_t sim_mark(struct sim *sim) {
    sim->undoable = true;
    return sim->changes.len;
}

void sim_undo(struct sim *sim, size_t mark) {
    search_restart(sim);
    size_t nodes_before = sim->nodes.len;
    while (sim->changes.len > mark) {
        struct sim_change change = sim->changes.items[--sim->changes.len];
        switch (change.kind) {
        case POD_PLACED: unplace_last(sim, change.node); break;
        case NODE_WITHDRAWN: set_withdrawn(sim, change.node, false); break;
        case NODE_ADDED:
            set_withdrawn(sim, change.node, true);
            sim->nodes.len--;
            break;
        }
    }
    if (sim->nodes.len != nodes_before) search_nodes_dropped(sim);
}
