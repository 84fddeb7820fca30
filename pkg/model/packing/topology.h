/* The part of the fit check that concerns other pods: affinity, anti-affinity and topology spread. It keeps running
 * counts for each term and domain, so that a check costs the same in a cluster of any size. Nodes are indexes. */
#pragma once
#include "model/packing/cluster_snapshot.h"

struct topology;
/* The terms that a pod has, and those that count it. Pods with the same peers_id and placement_id can share one. */
struct topology_peers;

struct topology *topology_new(struct arena *arena, const struct cluster_snapshot *snapshot);
/* Every pod must be declared before the first node is set. */
struct topology_peers *topology_declare(struct topology *topology, struct known_pod known);
/* Gives an index to a node. It is a new index, or that of a node that is no longer counted. */
void topology_set_node(struct topology *topology, size_t index, const struct node *node);
/* `change` is 1 or -1. */
void topology_count_node(struct topology *topology, size_t index, int change);
void topology_count_pod(struct topology *topology, struct topology_peers *peers, size_t index, int change);
/* Whether other pods can ever keep this one off a node. */
bool topology_concerns(struct topology *topology, struct topology_peers *peers);
/* What keeps the pod off the node, in words, or NULL. */
const char *topology_check(struct topology *topology, struct topology_peers *peers, size_t index);
