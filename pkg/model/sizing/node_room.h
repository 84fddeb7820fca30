/* The room that nodes leave a new pod beside their DaemonSets and static pods, and the room in which a DaemonSet can
 * grow. Add what stands on the nodes first, then settle the DaemonSets' sizes, and then ask for other pods. */
#pragma once
#include "base/map.h"
#include "model/sizing/resources.h"
#include "objects/node.h"

/* What a pod asks of a node. */
struct pod_demand {
    struct placement placement;
    const char *node_name;         /* The one that its template names; may be NULL. */
    struct resource_list requests; /* At present. */
    const char *key; /* Equal for pods that may use the same nodes, CPU and memory aside. A DaemonSet needs none. */
};

struct node_room {
    struct arena arena;
    VEC(struct node_load) nodes;
    struct map by_name, pools;
};
/* It borrows the nodes. */
void node_room_open(struct node_room *room, const struct snapshot *nodes);
void node_room_close(struct node_room *room);

void node_room_add_daemon(struct node_room *room, const struct pod_demand *daemon);
void node_room_add_static_pod(struct node_room *room, const char *node, const int64_t requests[RESOURCE_COUNT]);

/* These two matter only to a DaemonSet's growth. The first is for every pod that has a node, of whatever kind. The
 * second is for a workload whose pods have none just now, and keeps room for one of them. */
void node_room_add_running_pod(struct node_room *room, const char *node, const int64_t requests[RESOURCE_COUNT]);
void node_room_keep_for(struct node_room *room, const struct pod_demand *pod);

/* The most that the DaemonSet can take on every one of its nodes, and crowd out no pod. False if it has no node. */
bool node_room_for_daemon(const struct node_room *room, const struct pod_demand *daemon, struct node_size *most);
void node_room_resize_daemon(struct node_room *room, const struct pod_demand *daemon,
                             const int64_t requests[RESOURCE_COUNT]);

/* Fills in the room on the nodes that the pod may use. It lasts until the next change to `room`. */
void node_room_for_pod(struct node_room *room, const struct pod_demand *pod, struct sizing_facts *facts);
/* Whether, with these requests, it has a node only once the DaemonSets have shrunk. */
bool node_room_awaits_daemons(struct node_room *room, const struct pod_demand *pod,
                              const int64_t requests[RESOURCE_COUNT]);
