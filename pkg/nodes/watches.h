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
struct watched_kind {
    const struct cache_source *source;
    const struct kube_resource *workloads; /* in place of a source, for a kind that engine/workloads keeps */
    size_t by_name;                        /* the offset of the snapshot's map for such records, or 0 */
    bool report_can_lack;
};
enum { WATCHED_NODES, WATCHED_COUNT = 13 };
extern const struct watched_kind watched_kinds[WATCHED_COUNT];
/* The snapshot borrows the record. */
void watched_add(struct arena *arena, struct cluster_snapshot *snapshot, const struct watched_kind *kind,
                 const void *record);
