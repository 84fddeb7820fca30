/* Keeps the cluster in view, and makes a snapshot of it for each pass. */
#pragma once
#include "engine/engine.h"
#include "nodes/capi/provider.h"

struct node_watches;

/* It needs the env's kube, caches, pods with POD_DETAIL_NODES, and `once`; the env must outlive it. With `reporting`,
 * what is missing or forbidden becomes a gap in the snapshot, where a report can do without it. */
struct node_watches *watches_open(const struct engine_env *env, const struct settings *settings, bool reporting,
                                  struct error *err);
/* Ignores NULL. */
void watches_close(struct node_watches *watches);
struct provider *watches_provider(const struct node_watches *watches);
struct cache *watches_nodes(const struct node_watches *watches);

/* Fills a zeroed snapshot, which is valid until watches_release_snapshot. Fails if any watch is out of date. */
bool watches_snapshot(struct node_watches *watches, struct arena *arena, const struct settings *settings,
                      struct cluster_snapshot *snapshot, struct error *err);
void watches_release_snapshot(struct node_watches *watches);

/* The collections that a snapshot is made of, apart from pods and the provider's. Tests make snapshots from these. */
enum watched_kind {
    WATCHED_REPLICA_SETS,
    WATCHED_REPLICATION_CONTROLLERS,
    WATCHED_STATEFUL_SETS,
    WATCHED_JOBS,
    WATCHED_DAEMON_SETS,
    WATCHED_NODES, /* those before this one are workloads, whose sources give only the resource */
    WATCHED_BUDGETS,
    WATCHED_NAMESPACES, /* a report can do without this one and the rest */
    WATCHED_CLAIMS,
    WATCHED_VOLUMES,
    WATCHED_STORAGE_CLASSES,
    WATCHED_CSI_NODES,
    WATCHED_PRIORITIES,
    WATCHED_COUNT
};
struct cache_source watched_source(enum watched_kind collection);
/* The snapshot borrows the record. */
void watched_add(struct arena *arena, struct cluster_snapshot *snapshot, enum watched_kind collection,
                 const void *record);
