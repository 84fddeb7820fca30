/* A collection kept in memory as compact, immutable records, by listing and then watching. Safe from any thread. */
#pragma once
#include "kube/client.h"
#include "kube/record.h"

/* Fills the rest of a record whose `meta` is done, copying all that it keeps into the arena. It runs twice for
 * each object, first to measure, so it must have no other effect. Returning false leaves the object out. */
typedef bool record_decoder(struct arena *arena, const struct json *object, void *record, void *context);

/* Fills in what the object is likely to have in common with others, before `decode` runs: see prototype.h. Of `meta`,
 * only the labels and the owner are done. */
typedef void shared_decoder(struct arena *arena, const struct json *object, void *record, void *context);

struct cache_source {
    struct kube_query query;       /* copied, but for the resource */
    size_t record_size;            /* of a struct that begins with a struct record */
    record_decoder *decode;        /* NULL keeps the metadata alone */
    shared_decoder *decode_shared; /* may be NULL */
    void *context;
};

struct cache;

/* Fills in the background. With `watch` it stays current and retries for ever, so that a missing API or permission is
 * picked up when it appears. Without, it lists once. */
struct cache *cache_open(struct kube *kube, const struct cache_source *source, bool watch);
/* Lists once, on the calling thread. cache_ready tells how that went. */
struct cache *cache_list(struct kube *kube, const struct cache_source *source);
/* Ignores NULL. Records still held stay valid. */
void cache_close(struct cache *cache);
/* Waits for the first attempt to list, then tells whether the records can be trusted. If not, err says why
 * (ERROR_NOT_FOUND: the server has no such API), and the records are the last ones known. After a watch breaks they
 * are not trusted until it has caught up, except for two seconds after a single cut or expiry. */
bool cache_ready(struct cache *cache, struct error *err);
/* Lists again, in this namespace (NULL for all), for when the decoder has changed. cache_ready waits for that list. */
void cache_reload(struct cache *cache, const char *namespace);
/* Takes in the reply to our own write, so that the next pass does not act on the state before it. */
void cache_note_write(struct cache *cache, const struct json *object);

/* Called on the cache's thread, or on that of a cache_note_write, with no lock that a reader needs; keep it short, such
 * as a task_wake. `before` is NULL for a new object and `after` for a deleted one. Both are NULL when the cache has
 * listed, caught up or failed; objects of the first list are not announced singly. */
typedef void cache_listener(void *context, const void *before, const void *after);
void cache_subscribe(struct cache *cache, cache_listener *listener, void *context);
/* A listener whose context is the task to wake. */
cache_listener cache_wake_task;
/* Removes the listeners with this context. None of them is running once it returns. */
void cache_unsubscribe(struct cache *cache, const void *context);

/* A record to give back with record_release, or NULL. */
const void *cache_get(struct cache *cache, const char *namespace, const char *name);
const void *record_retain(const void *record);
/* Ignores NULL. */
void record_release(const void *record);
/* A record made from one object, outside any cache; NULL if the decoder leaves it out. */
const void *record_make(const struct cache_source *source, const struct json *object);
/* The same in an arena, with no reference count. */
void *record_decode_whole(struct arena *arena, const struct cache_source *source, const struct json *object);

/* Of one namespace, or of all for NULL. */
struct snapshot cache_snapshot(struct cache *cache, const char *namespace);
/* A snapshot of its own with the same records, for snapshot_release. */
struct snapshot snapshot_copy(const struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
