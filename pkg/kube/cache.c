#include "kube/cache.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "kube/client_state.h"
#include "kube/listeners.h"
#include "kube/record_set.h"
#include "os/os.h"

#define FIRST_RETRY (TIME_SECOND / 4)
#define LONGEST_RETRY (8 * TIME_SECOND)
/* Load balancers cut watches and servers expire them as a matter of routine, so one break has this long to mend. */
#define ROUTINE_BREAK (2 * TIME_SECOND)
/* A brief watch that brings this many events may have ended before its backlog did. */
enum { BACKLOG_EVENTS = 1000 };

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
    int attempted_event; /* Set along with `attempted`, or -1 while there is no task. */
    struct error failure;
    int64_t trusted_until; /* The failure counts from then on. */
};

static int64_t version_number(const char *version) {
    int64_t number = 0;
    str_to_int(str_of(version), &number);
    return number;
}

static void announce(struct cache *cache, const void *before, const void *after) {
    listeners_announce(&cache->listeners, before, after);
}

/* A failure of ERROR_NONE says that the records are current. */
static void set_failure(struct cache *cache, const struct error *failure, int64_t trusted_until) {
    pthread_mutex_lock(&cache->lock);
    bool changed = !failure->kind || cache->failure.kind != failure->kind || cache->trusted_until || !cache->attempted;
    if (!cache->attempted && cache->attempted_event >= 0) os_event_set(cache->attempted_event);
    cache->attempted = true;
    cache->failure = *failure;
    cache->trusted_until = trusted_until;
    pthread_mutex_unlock(&cache->lock);
    if (changed && !trusted_until) announce(cache, NULL, NULL);
}

struct cache_listing {
    struct cache *cache;
    struct snapshot known; /* the records before this list */
    bool reuse;            /* those of them that have not changed, so that a relist does not double our memory */
    struct record_set records;
};

static bool take_listed(void *context, const struct json *object, UNUSED struct error *err) {
    struct cache_listing *listing = context;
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

/* A server that was restored from a backup takes a watch from a version in its future, and stays silent. Only a list
 * shows that, so the caches for which a list costs no more than a watch never resume, and tell the others. */
static bool is_of_one_object(const struct cache *cache) {
    return text_starts(cache->source.query.field_selector, "metadata.name=");
}

static bool list(struct cache *cache, bool reuse, struct buf *version, struct error *err) {
    struct cache_listing listing = {.cache = cache, .known = cache_snapshot(cache, NULL), .reuse = reuse};
    bool ok = kube_list(cache->kube, &cache->source.query, take_listed, &listing, version, err);
    if (ok) {
        pthread_mutex_lock(&cache->lock);
        struct record_set replaced = cache->records;
        bool is_relist = cache->listed;
        cache->records = listing.records;
        int64_t position = version_number(buf_text(version));
        if (position < cache->position && is_of_one_object(cache)) cache->kube->restores++;
        cache->position = position;
        cache->failure.kind = ERROR_NONE;
        cache->listed = true;
        pthread_mutex_unlock(&cache->lock);
        listing.records = replaced;

        struct snapshot present = is_relist ? cache_snapshot(cache, NULL) : (struct snapshot){0};
        announce_differences(cache, &listing.known, &present);
        snapshot_release(&present);
        set_failure(cache, &(struct error){0}, 0);
    }
    record_set_release(&listing.records);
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
    const struct record *held = record_set_find(&cache->records, namespace, name);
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

void cache_note_write(struct cache *cache, const struct json *object) {
    if (*json_text(object, "metadata.uid")) store(cache, object, false, false);
}

/* The state of a cache's own task, which client-go calls a reflector. */
struct reflector {
    struct cache *cache;
    struct buf version; /* Where the next watch starts. */
    int restores;       /* The client's count before the last list. */
    int failures;       /* Since a watch last worked. */
    size_t events;      /* Of the present watch. */
};

static void take_watched(void *context, bool deleted, const struct json *object) {
    struct reflector *reflector = context;
    reflector->events++;
    store(reflector->cache, object, deleted, true);
}

/* Watches until that fails. No event marks the end of a backlog, so a cache that is `behind` makes brief watches, and
 * has caught up when the server ends one that had time to spare. */
static void follow(struct reflector *reflector, bool behind, struct error *err) {
    struct cache *cache = reflector->cache;
    for (;;) {
        int64_t began = clock_now();
        reflector->events = 0;
        bool ok =
            kube_watch(cache->kube, &cache->source.query, behind, take_watched, reflector, &reflector->version, err);
        if (ok || (!behind && clock_now() - began > LONGEST_RETRY)) reflector->failures = 0;
        if (reflector->restores != cache->kube->restores && !is_of_one_object(cache))
            ok = error_set(err, ERROR_GONE, "the API server has gone back to an earlier state");
        if (!ok) return;
        if (behind && reflector->events < BACKLOG_EVENTS) {
            behind = false;
            set_failure(cache, &(struct error){0}, 0);
        }
        /* A server that ends each watch at once must not make us spin. */
        task_sleep(began + FIRST_RETRY - clock_now());
    }
}

/* The failures after which the same watch would fail again, or could pass over changes. */
static bool calls_for_list(enum error_kind kind) {
    return kind == ERROR_GONE || kind == ERROR_NOT_FOUND || kind == ERROR_FORBIDDEN || kind == ERROR_INVALID;
}

static void keep_current(void *context) {
    struct cache *cache = context;
    struct reflector reflector = {.cache = cache};
    for (bool resumes = false, reuse = false;; reflector.failures++) {
        struct error err = {0};
        if (!resumes) reflector.restores = cache->kube->restores;
        bool listed = resumes || list(cache, reuse, &reflector.version, &err);
        reuse |= listed;
        if (listed && !cache->watch) break;
        if (listed) follow(&reflector, resumes, &err);
        if (task_stopping()) break;
        log_debug("%s: %s", cache->source.query.resource->plural, err.message);
        resumes = listed && !calls_for_list(err.kind) && !is_of_one_object(cache);
        bool is_first = listed && !reflector.failures;
        bool is_routine = is_first && (err.kind == ERROR_NETWORK || err.kind == ERROR_GONE);
        set_failure(cache, &err, is_routine ? clock_now() + ROUTINE_BREAK : 0);
        if (!cache->watch) break;
        if (!is_first && !task_sleep(backoff_delay(reflector.failures, FIRST_RETRY, LONGEST_RETRY))) break;
    }
    buf_release(&reflector.version);
}

static void start_task(struct cache *cache) {
    pthread_mutex_lock(&cache->lock);
    if (cache->attempted_event < 0) cache->attempted_event = task_event_open();
    os_event_clear(cache->attempted_event);
    cache->attempted = false;
    pthread_mutex_unlock(&cache->lock);
    cache->task = task_start(cache->source.query.resource->plural, keep_current, cache);
}

static struct cache *cache_new(struct kube *kube, const struct cache_source *source, bool watch) {
    struct cache *cache = HEAP_NEW(struct cache);
    *cache = (struct cache){.kube = kube,
                            .source = *source,
                            .watch = watch,
                            .attempted_event = -1,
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
    start_task(cache);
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
    if (cache->attempted_event >= 0) os_event_close(cache->attempted_event);
    record_set_release(&cache->records);
    listeners_release(&cache->listeners);
    arena_release(&cache->arena);
    free(cache);
}

bool cache_ready(struct cache *cache, struct error *err) {
    for (;;) {
        pthread_mutex_lock(&cache->lock);
        bool attempted = cache->attempted, failed = cache->failure.kind && clock_now() >= cache->trusted_until;
        int event = cache->attempted_event;
        if (failed) *err = cache->failure;
        pthread_mutex_unlock(&cache->lock);
        if (attempted) return !failed;
        if (!task_wait_fd(event, POLLIN, TIME_NEVER, err)) return false;
    }
}

void cache_reload(struct cache *cache, const char *namespace) {
    pthread_mutex_lock(&cache->reload_lock);
    task_finish(cache->task);
    cache->source.query.namespace = arena_text(&cache->arena, namespace);
    start_task(cache);
    pthread_mutex_unlock(&cache->reload_lock);
}

void cache_subscribe(struct cache *cache, cache_listener *listener, void *context) {
    listeners_add(&cache->listeners, listener, context);
}

void cache_wake_task(void *context, UNUSED const void *before, UNUSED const void *after) { task_wake(context); }

void cache_unsubscribe(struct cache *cache, const void *context) { listeners_remove(&cache->listeners, context); }

const void *cache_get(struct cache *cache, const char *namespace, const char *name) {
    pthread_mutex_lock(&cache->lock);
    const void *record = record_set_find(&cache->records, namespace, name);
    if (record) record_retain(record);
    pthread_mutex_unlock(&cache->lock);
    return record;
}

struct snapshot cache_snapshot(struct cache *cache, const char *namespace) {
    pthread_mutex_lock(&cache->lock);
    struct snapshot copy = record_set_snapshot(&cache->records, namespace);
    pthread_mutex_unlock(&cache->lock);
    return copy;
}
