/* A model of the cluster in which pods can be placed by the scheduler's rules, and every change undone. */
#pragma once
#include "model/packing/topology.h"
#include "model/packing/volumes.h"

struct sim_pod {
    const struct record *meta;
    const struct pod_scheduling *facts;
    const char *bound_to; /* its node in the real cluster, or "" */
    struct topology_peers *peers;
    const struct volume_needs *volumes;
    struct pod_class *class; /* shared by pods with the same requests and placement; set by the first search */
};
typedef VEC(struct sim_pod *) sim_pod_list;

struct sim_node {
    const struct node *facts;
    const struct csi_node *attach_limits; /* may be NULL */
    struct resource_list requested, attached;
    VEC(const struct host_port *) ports;
    VEC(const struct volume_claim *) shared_claims; /* once for each pod that uses one */
    sim_pod_list pods;
    bool open; /* takes more pods */
    bool withdrawn;
};

static inline bool sim_node_has_claim(const struct sim_node *node, const struct volume_claim *claim) {
    VEC_EACH (each, &node->shared_claims)
        if (*each == claim) return true;
    return false;
}
/* Adds a pod to a node that is outside any simulation. */
void sim_node_add(struct arena *arena, struct sim_node *node, struct sim_pod *pod);

struct sim {
    struct arena *arena;
    const struct cluster_snapshot *snapshot;
    VEC(struct sim_node) nodes;

    /* Private. */
    struct topology *topology;
    struct id_map peers, claim_users;
    struct node_search *search;
    VEC(struct sim_change) changes;
    bool undoable;
};

#define NO_NODE SIZE_MAX

struct sim *sim_new(struct arena *arena, const struct cluster_snapshot *snapshot);
/* Every pod must be declared before the first node is added. */
struct sim_pod *sim_declare(struct sim *sim, struct known_pod known);
/* Returns its index. */
size_t sim_add_node(struct sim *sim, const struct node *node, const struct csi_node *limits, bool open);
/* Does not check the fit. */
void sim_place(struct sim *sim, struct sim_pod *pod, size_t index);
/* Takes a node and its pods out of the cluster. Its record stays readable. */
void sim_withdraw(struct sim *sim, size_t index);
/* sim_undo reverses every change since sim_mark gave the mark. */
size_t sim_mark(struct sim *sim);
void sim_undo(struct sim *sim, size_t mark);
