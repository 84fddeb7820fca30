/* Finds a node that a pod fits, with an index that spares it from trying every node for every pod. */
#pragma once
#include "model/packing/sim.h"

/* An open node, from index `first` on, that the pod fits, or NO_NODE. Earlier nodes are preferred. */
size_t search_find_node(struct sim *sim, struct sim_pod *pod, size_t first);

/* The simulation keeps the index current with these. */
struct node_search *search_new(struct arena *arena);
/* The node was added, or lost a pod. */
void search_room_appeared(struct sim *sim, size_t node);
void search_node_withdrawn(struct sim *sim, size_t node);
void search_node_returned(struct sim *sim, size_t node);
/* The next search must not depend on the last, which was undone. */
void search_restart(struct sim *sim);
/* What was learnt about full nodes no longer holds, because a pod was taken off a node. */
void search_forget_full(struct sim *sim);
/* The last nodes were dropped, and their indexes will be given to others. */
void search_nodes_dropped(struct sim *sim);
