/* The caches that engines share, so that each collection is watched once whoever needs it. Safe from any thread. */
#pragma once
#include "kube/cache.h"

enum caches_mode {
    CACHES_WATCH,
    CACHES_LIST, /* each is listed once: for commands and --once */
};

struct caches;
struct caches *caches_open(struct kube *kube, enum caches_mode mode);
/* Also closes the caches that were never released. Ignores NULL. */
void caches_close(struct caches *caches);

/* Never waits. Sources with the same resource, namespace, selectors, decoder and context get the same cache, so the
 * context must outlive every user. The cache may have been listed already, and then no listener hears of that list. */
struct cache *caches_acquire(struct caches *caches, const struct cache_source *source);
/* Unsubscribe first: the cache lives until its last user releases it. Ignores a NULL cache. */
void caches_release(struct caches *caches, struct cache *cache);

/* Wakes the calling task whenever one of these objects changes, until cache_close. For a command that waits. */
struct cache *caches_wake_on_change(struct kube *kube, struct kube_query query);
