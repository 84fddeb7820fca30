/* The index behind sim_find, which spares it from trying every node for every pod. For the simulation's own files. */
#pragma once
#include "model/packing/sim.h"

struct search *search_new(struct arena *arena);
/* The node was added, or lost a pod. */
void search_room_appeared(struct sim *sim, size_t node);
void search_node_withdrawn(struct sim *sim, size_t node);
void search_node_returned(struct sim *sim, size_t node);
/* What was learnt about full nodes no longer holds, because a pod was taken off a node. */
void search_forget_full(struct sim *sim);
/* The last nodes were dropped, and their indexes will be given to others. */
void search_nodes_dropped(struct sim *sim);
