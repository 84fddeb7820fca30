#include "engine/caches.h"

#include <pthread.h>

#include "base/map.h"
#include "base/task.h"

struct shared_cache {
    struct cache *cache;
    size_t users;
    char key[];
};

struct caches {
    struct kube *kube;
    enum caches_mode mode;
    pthread_mutex_t lock;
    struct map by_key; /* of struct shared_cache */
};

struct caches *caches_open(struct kube *kube, enum caches_mode mode) {
    struct caches *caches = HEAP_NEW(struct caches);
    *caches = (struct caches){.kube = kube, .mode = mode, .lock = PTHREAD_MUTEX_INITIALIZER};
    return caches;
}

static void close_shared(struct shared_cache *shared) {
    cache_close(shared->cache);
    free(shared);
}

void caches_close(struct caches *caches) {
    if (!caches) return;
    MAP_EACH (entry, &caches->by_key) close_shared(entry->value);
    map_release(&caches->by_key);
    free(caches);
}

struct cache *caches_acquire(struct caches *caches, const struct cache_source *source) {
    struct arena arena = {0};
    const char *key = arena_printf(&arena, "%s %p %p", kube_query_path(&arena, &source->query), (void *)source->decode,
                                   source->context);
    pthread_mutex_lock(&caches->lock);
    struct shared_cache *shared = map_get(&caches->by_key, key);
    if (!shared) {
        shared = HEAP_NEW_NAMED(struct shared_cache, key, key);
        shared->cache = cache_open(caches->kube, source, caches->mode == CACHES_WATCH);
        map_put(&caches->by_key, shared->key, shared);
    }
    shared->users++;
    pthread_mutex_unlock(&caches->lock);
    arena_release(&arena);
    return shared->cache;
}

void caches_release(struct caches *caches, struct cache *cache) {
    if (!cache) return;
    struct shared_cache *unused = NULL;
    pthread_mutex_lock(&caches->lock);
    MAP_EACH (entry, &caches->by_key) {
        struct shared_cache *shared = entry->value;
        if (shared->cache == cache && --shared->users == 0) unused = shared;
    }
    if (unused) map_remove(&caches->by_key, unused->key);
    pthread_mutex_unlock(&caches->lock);
    /* Closing waits for the cache's thread, whose listeners may want the lock. */
    if (unused) close_shared(unused);
}

struct cache *caches_wake_on_change(struct kube *kube, struct kube_query query) {
    struct cache *cache =
        cache_open(kube, &(struct cache_source){.query = query, .record_size = sizeof(struct record)}, true);
    cache_subscribe(cache, cache_wake_task, task_current());
    return cache;
}
