#include "kube/cache.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "kube/listeners.h"
#include "kube/record_set.h"

#define FIRST_RETRY (TIME_SECOND / 4)
#define LONGEST_RETRY (8 * TIME_SECOND)
#define AWAIT_STEP 2

struct cache {
    struct kube *kube;
    struct cache_source source;
    bool watch;
    struct listeners listeners;

    pthread_mutex_t reload_lock; /* guards the next group */
    struct task *task;
    struct arena arena; /* the query's text */

    pthread_mutex_t lock; /* guards the next group */
    struct record_set records;
    int64_t position; /* the resourceVersion that the records have reached */
    bool attempted, listed;
    struct error failure;
};

static int64_t version_number(const char *version) {
    int64_t number = 0;
    str_to_int(str_of(version), &number);
    return number;
}

static void announce(struct cache *cache, const void *before, const void *after) {
    listeners_announce(&cache->listeners, before, after);
}

static void set_failure(struct cache *cache, const struct error *failure) {
    pthread_mutex_lock(&cache->lock);
    bool changed = !cache->attempted || cache->failure.kind != failure->kind;
    cache->attempted = true;
    cache->failure = *failure;
    pthread_mutex_unlock(&cache->lock);
    if (changed) announce(cache, NULL, NULL);
}

struct listing {
    struct cache *cache;
    struct snapshot known; /* the records before this list */
    bool reuse;            /* those of them that have not changed, so that a relist does not double our memory */
    struct record_set records;
};

static bool take_listed(void *context, const struct json *object, UNUSED struct error *err) {
    struct listing *listing = context;
    const struct json *metadata = json_get(object, "metadata");
    const struct record *record =
        snapshot_find(&listing->known, json_text(metadata, "namespace"), json_text(metadata, "name"));
    bool unchanged = listing->reuse && record && text_equal(record->version, json_text(metadata, "resourceVersion")) &&
                     text_equal(record->uid, json_text(metadata, "uid"));
    record = unchanged ? record_retain(record) : record_make(&listing->cache->source, object);
    if (record) record_release(record_set_put(&listing->records, record));
    return true;
}

static void announce_differences(struct cache *cache, const struct snapshot *before, const struct snapshot *after) {
    SNAPSHOT_EACH (struct record, old, before)
        if (!snapshot_find(after, old->namespace, old->name)) announce(cache, old, NULL);
    SNAPSHOT_EACH (struct record, record, after) {
        const struct record *old = snapshot_find(before, record->namespace, record->name);
        if (!old || !text_equal(old->version, record->version)) announce(cache, old, record);
    }
}

static bool list(struct cache *cache, bool reuse, struct buf *version, struct error *err) {
    struct listing listing = {.cache = cache, .known = cache_snapshot(cache, NULL), .reuse = reuse};
    bool ok = kube_list(cache->kube, &cache->source.query, take_listed, &listing, version, err);
    if (ok) {
        pthread_mutex_lock(&cache->lock);
        struct record_set replaced = cache->records;
        bool is_relist = cache->listed;
        cache->records = listing.records;
        cache->position = version_number(buf_text(version));
        cache->failure.kind = ERROR_NONE;
        cache->attempted = cache->listed = true;
        pthread_mutex_unlock(&cache->lock);
        listing.records = replaced;

        struct snapshot present = is_relist ? cache_snapshot(cache, NULL) : (struct snapshot){0};
        announce_differences(cache, &listing.known, &present);
        snapshot_release(&present);
        announce(cache, NULL, NULL);
    }
    snapshot_release(&listing.records.all);
    snapshot_release(&listing.known);
    return ok;
}

/* Stores the object, or removes it, unless we hold a later state. */
static void store(struct cache *cache, const struct json *object, bool deleted, bool from_watch) {
    const struct json *metadata = json_get(object, "metadata");
    const char *namespace = json_text(metadata, "namespace"), *name = json_text(metadata, "name");
    int64_t version = version_number(json_text(metadata, "resourceVersion"));
    const struct record *after = deleted ? NULL : record_make(&cache->source, object), *before = NULL;

    pthread_mutex_lock(&cache->lock);
    const struct record *held = snapshot_find(&cache->records.all, namespace, name);
    bool outdated =
        (version && held && version < version_number(held->version)) || (!from_watch && version <= cache->position);
    if (from_watch) cache->position = version;
    if (!outdated)
        before = after ? record_set_put(&cache->records, record_retain(after))
                       : record_set_remove(&cache->records, namespace, name);
    pthread_mutex_unlock(&cache->lock);

    if (!outdated && (before || after)) announce(cache, before, after);
    record_release(before);
    record_release(after);
}

static void take_watched(void *context, bool deleted, const struct json *object) {
    store(context, object, deleted, true);
}

void cache_note_write(struct cache *cache, const struct json *object) {
    if (*json_text(object, "metadata.uid")) store(cache, object, false, false);
}

/* Watches until that fails. Returns whether it worked for a while first. */
static bool follow(struct cache *cache, struct buf *version, struct error *err) {
    int64_t began = clock_now();
    for (int64_t asked = began; kube_watch(cache->kube, &cache->source.query, take_watched, cache, version, err);) {
        /* A server that ends each watch at once must not make us spin. */
        task_sleep(asked + FIRST_RETRY - clock_now());
        asked = clock_now();
    }
    return clock_now() - began > LONGEST_RETRY;
}

static void keep_current(void *context) {
    struct cache *cache = context;
    struct buf version = {0};
    bool reuse = false;
    for (int failures = 0;;) {
        struct error err = {0};
        buf_truncate(&version, 0);
        bool listed = list(cache, reuse, &version, &err);
        reuse |= listed;
        if (listed && !cache->watch) break;
        if (listed && follow(cache, &version, &err)) failures = 0;
        if (task_stopping()) break;
        log_debug("%s: %s", cache->source.query.resource->plural, err.message);
        /* One expired or broken watch is routine, and the list that follows it at once tells if more is wrong. */
        if (!listed || (failures && err.kind != ERROR_GONE)) set_failure(cache, &err);
        if (!cache->watch) break;
        if ((!listed || failures) && !task_sleep(backoff_delay(failures, FIRST_RETRY, LONGEST_RETRY))) break;
        failures++;
    }
    buf_release(&version);
}

static struct cache *cache_new(struct kube *kube, const struct cache_source *source, bool watch) {
    struct cache *cache = HEAP_NEW(struct cache);
    *cache = (struct cache){.kube = kube,
                            .source = *source,
                            .watch = watch,
                            .reload_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .listeners = LISTENERS_INIT};
    struct kube_query *query = &cache->source.query;
    query->namespace = arena_text(&cache->arena, query->namespace);
    query->label_selector = arena_text(&cache->arena, query->label_selector);
    query->field_selector = arena_text(&cache->arena, query->field_selector);
    return cache;
}

struct cache *cache_open(struct kube *kube, const struct cache_source *source, bool watch) {
    struct cache *cache = cache_new(kube, source, watch);
    cache->task = task_start(source->query.resource->plural, keep_current, cache);
    return cache;
}

struct cache *cache_list(struct kube *kube, const struct cache_source *source) {
    struct cache *cache = cache_new(kube, source, false);
    keep_current(cache);
    return cache;
}

void cache_close(struct cache *cache) {
    if (!cache) return;
    task_finish(cache->task);
    snapshot_release(&cache->records.all);
    listeners_release(&cache->listeners);
    arena_release(&cache->arena);
    free(cache);
}

bool cache_ready(struct cache *cache, struct error *err) {
    do {
        pthread_mutex_lock(&cache->lock);
        bool attempted = cache->attempted, failed = cache->failure.kind != ERROR_NONE;
        if (failed) *err = cache->failure;
        pthread_mutex_unlock(&cache->lock);
        if (attempted) return !failed;
    } while (task_sleep(AWAIT_STEP));
    return error_set(err, ERROR_STOPPED, "stopped");
}

void cache_reload(struct cache *cache, const char *namespace) {
    pthread_mutex_lock(&cache->reload_lock);
    task_finish(cache->task);
    cache->source.query.namespace = arena_text(&cache->arena, namespace);
    pthread_mutex_lock(&cache->lock);
    cache->attempted = false;
    pthread_mutex_unlock(&cache->lock);
    cache->task = task_start(cache->source.query.resource->plural, keep_current, cache);
    pthread_mutex_unlock(&cache->reload_lock);
}

void cache_subscribe(struct cache *cache, cache_listener *listener, void *context) {
    listeners_add(&cache->listeners, listener, context);
}

void cache_wake_task(void *context, UNUSED const void *before, UNUSED const void *after) { task_wake(context); }

void cache_unsubscribe(struct cache *cache, const void *context) { listeners_remove(&cache->listeners, context); }

const void *cache_get(struct cache *cache, const char *namespace, const char *name) {
    pthread_mutex_lock(&cache->lock);
    const void *record = snapshot_find(&cache->records.all, namespace, name);
    if (record) record_retain(record);
    pthread_mutex_unlock(&cache->lock);
    return record;
}

struct snapshot cache_snapshot(struct cache *cache, const char *namespace) {
    pthread_mutex_lock(&cache->lock);
    struct snapshot range = snapshot_namespace(&cache->records.all, namespace);
    struct snapshot copy = {range.len ? heap_resize(NULL, range.len * sizeof(void *)) : NULL, range.len};
    for (size_t i = 0; i < range.len; i++) copy.items[i] = record_retain(range.items[i]);
    pthread_mutex_unlock(&cache->lock);
    return copy;
}
