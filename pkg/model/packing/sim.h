/* A model of the cluster in which pods can be placed by the scheduler's rules, and every change undone. */
#pragma once
#include "model/packing/topology.h"
#include "model/packing/volumes.h"

struct sim_pod {
    const struct record *meta;
    const struct pod_facts *facts;
    struct peers *peers;
    const struct volume_needs *volumes;
    struct shape *shape; /* shared by pods that want the same room on the same nodes; found on first use */
};
typedef VEC(struct sim_pod *) sim_pod_list;

struct sim_node {
    const struct node *facts;
    const struct attach_limits *attach_limits; /* may be NULL */
    struct resource_list requested, attached;
    VEC(const struct host_port *) ports;
    sim_pod_list pods;
    bool open; /* takes more pods */
    bool withdrawn;
};

/* For a node outside any simulation. */
void sim_node_add(struct arena *arena, struct sim_node *node, struct sim_pod *pod);

struct sim {
    struct arena *arena;
    const struct world *world;
    VEC(struct sim_node) nodes;

    /* Private. */
    struct topology *topology;
    struct id_map peers, shapes;
    struct search *search;
    VEC(struct sim_change) changes;
    bool undoable;
};

#define NO_NODE SIZE_MAX

struct sim *sim_new(struct arena *arena, const struct world *world);
/* Every pod must be declared before the first node is added. */
struct sim_pod *sim_declare(struct sim *sim, struct known_pod known);
/* Returns its index. */
size_t sim_add_node(struct sim *sim, const struct node *node, const struct attach_limits *limits, bool open);
/* Does not check the fit. */
void sim_place(struct sim *sim, struct sim_pod *pod, size_t index);
/* Takes a node and its pods out of the cluster. Its record stays readable. */
void sim_withdraw(struct sim *sim, size_t index);
/* Undoes everything since the mark. */
size_t sim_mark(struct sim *sim);
void sim_undo(struct sim *sim, size_t mark);

/* An open node, from index `first` on, that the pod fits, or NO_NODE. Earlier nodes are preferred. */
size_t sim_find(struct sim *sim, struct sim_pod *pod, size_t first);

/* What keeps a pod off a node: "too little" "cpu", "taint" "gpu", "its topology spread" "". `what` is NULL if it fits.
 */
struct obstacle {
    const char *what, *detail;
};
struct obstacle sim_obstacle(struct sim *sim, struct sim_pod *pod, size_t node);
/* The obstacles on all open nodes, counted: "too little cpu on 3 nodes, taint gpu on 1 node". */
const char *sim_explain(struct sim *sim, struct sim_pod *pod);
const char *obstacle_text(struct arena *arena, struct obstacle obstacle);
/* Whether the two fit exactly the same nodes. */
bool sim_alike(const struct sim_pod *a, const struct sim_pod *b);
/* A constraint of the pod that is not modelled, or NULL. */
const char *sim_unknown(const struct sim_pod *pod);
