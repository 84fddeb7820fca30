#include "engine/workloads.h"

#include "base/map.h"
#include "kube/discovery.h"
#include "kube/listeners.h"

/* What we hold of one kind. */
struct kind_cache {
    struct kind_cache *next;
    struct workloads *workloads;
    const struct kube_resource *resource;
    struct cache *cache;
    struct map scales; /* for a custom kind: each workload as last read with its /scale, by key */
};

struct workloads {
    struct kube *kube;
    char *namespace;
    enum workloads_mode mode;
    struct listeners listeners;
    pod_detail_decoder *_Atomic daemon_set_detail;
    pthread_mutex_t lock;        /* guards the list */
    pthread_mutex_t scales_lock; /* guards each kind's scales, which a listener changes */
    struct kind_cache *kinds;
};

struct workloads *workloads_open(struct kube *kube, const char *namespace, enum workloads_mode mode) {
    struct workloads *workloads = HEAP_NEW(struct workloads);
    *workloads = (struct workloads){.kube = kube,
                                    .namespace = heap_copy(text_or(namespace, "")),
                                    .mode = mode,
                                    .listeners = LISTENERS_INIT,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .scales_lock = PTHREAD_MUTEX_INITIALIZER};
    return workloads;
}

void workloads_close(struct workloads *workloads) {
    if (!workloads) return;
    for (struct kind_cache *next, *kind = workloads->kinds; kind; kind = next) {
        next = kind->next;
        cache_close(kind->cache);
        MAP_EACH (entry, &kind->scales) record_release(entry->value);
        map_release(&kind->scales);
        free(kind);
    }
    listeners_release(&workloads->listeners);
    free(workloads->namespace);
    free(workloads);
}

/* The ReplicaSets of rollouts and the Jobs of CronJobs are numerous and are nobody's target, so their templates are not
 * kept. Most of those ReplicaSets are old revisions without pods, which are not kept at all. */
static bool decode_cached(struct arena *arena, const struct json *object, void *record, void *context) {
    const struct kind_cache *kind = context;
    struct workload *workload = record;
    const char *owner = workload->meta.owner.kind;
    bool is_intermediate = (kind->resource == &kube_replica_sets && list_contains("Deployment,Rollout", owner)) ||
                           (kind->resource == &kube_jobs && text_equal(owner, kube_cron_jobs.kind));
    if (workload_builtin(kind->resource->api_version, kind->resource->kind) && !is_intermediate) {
        pod_detail_decoder *detail = kind->workloads->daemon_set_detail;
        if (detail && kind->resource == &kube_daemon_sets) workload->detail = detail(arena, object);
        return workload_decode(arena, object, record, (void *)kind->resource);
    }
    workload->resource = kind->resource;
    workload->selector.matches_nothing = true;
    if (json_at(object, "spec.workloadRef")) {
        struct target_ref *reference = ARENA_NEW(arena, struct target_ref);
        *reference = target_ref_decode(arena, json_at(object, "spec.workloadRef"));
        workload->template_from = reference;
    }
    if (kind->resource != &kube_replica_sets) return true;
    workload->replicas = json_int(object, "spec.replicas", 1);
    workload->present_replicas = json_int(object, "status.replicas", 0);
    return workload->replicas || workload->present_replicas;
}

static struct cache_source source_of(struct kind_cache *kind, const char *namespace) {
    return (struct cache_source){.query = {.resource = kind->resource, .namespace = namespace},
                                 .record_size = sizeof(struct workload),
                                 .decode = decode_cached,
                                 .context = kind};
}

/* Replaces what is remembered under the key; NULL forgets it. */
static void remember_scale(struct kind_cache *kind, const char *key, const struct workload *workload) {
    pthread_mutex_lock(&kind->workloads->scales_lock);
    record_release(map_remove(&kind->scales, key));
    if (workload) map_put(&kind->scales, workload->meta.key, (void *)record_retain(workload));
    pthread_mutex_unlock(&kind->workloads->scales_lock);
}

static void on_change(void *context, const void *before, const void *after) {
    struct kind_cache *kind = context;
    if (before && !after) remember_scale(kind, ((const struct record *)before)->key, NULL);
    listeners_announce(&kind->workloads->listeners, before, after);
}

static struct kind_cache *find_open(const struct workloads *workloads, const struct kube_resource *resource) {
    struct kind_cache *kind = workloads->kinds;
    while (kind && !(text_equal(kind->resource->kind, resource->kind) &&
                     str_equal(kube_group(kind->resource->api_version), kube_group(resource->api_version))))
        kind = kind->next;
    return kind;
}

static struct kind_cache *open_kind(struct workloads *workloads, const struct kube_resource *resource) {
    pthread_mutex_lock(&workloads->lock);
    struct kind_cache *kind = find_open(workloads, resource);
    if (!kind) {
        kind = HEAP_NEW(struct kind_cache);
        *kind = (struct kind_cache){.next = workloads->kinds, .workloads = workloads, .resource = resource};
        struct cache_source source = source_of(kind, workloads->namespace);
        kind->cache = cache_open(workloads->kube, &source, workloads->mode == WORKLOADS_WATCH);
        cache_subscribe(kind->cache, on_change, kind);
        workloads->kinds = kind;
    }
    pthread_mutex_unlock(&workloads->lock);
    return kind;
}

struct cache *workloads_cache(struct workloads *workloads, const struct kube_resource *resource) {
    return open_kind(workloads, resource)->cache;
}

void workloads_detail_daemon_sets(struct workloads *workloads, pod_detail_decoder *decode) {
    pthread_mutex_lock(&workloads->lock);
    struct kind_cache *outdated =
        workloads->daemon_set_detail == decode ? NULL : find_open(workloads, &kube_daemon_sets);
    workloads->daemon_set_detail = decode;
    pthread_mutex_unlock(&workloads->lock);
    if (outdated) cache_reload(outdated->cache, workloads->namespace);
}

/* A record of one object, by a request. */
static const void *fetch(struct kube *kube, const struct cache_source *source, const char *name, struct error *err) {
    struct arena arena = {0};
    const char *path = kube_path(&arena, source->query.resource, source->query.namespace, name, NULL);
    const struct json *object = kube_get(kube, &arena, path, err);
    const void *record = object ? record_make(source, object) : NULL;
    arena_release(&arena);
    return record;
}

static const struct workload *find_builtin(struct workloads *workloads, const struct kube_resource *resource,
                                           const char *namespace, const char *name, struct error *err) {
    if (workloads->mode == WORKLOADS_GET) {
        struct cache_source source = {.query = {.resource = resource, .namespace = namespace},
                                      .record_size = sizeof(struct workload),
                                      .decode = workload_decode,
                                      .context = (void *)resource};
        return fetch(workloads->kube, &source, name, err);
    }
    struct cache *cache = workloads_cache(workloads, resource);
    if (!cache_ready(cache, err)) {
        if (err->kind == ERROR_NOT_FOUND || err->kind == ERROR_INVALID) err->kind = ERROR_UNAVAILABLE;
        return NULL;
    }
    const struct workload *workload = cache_get(cache, namespace, name);
    if (!workload) err->kind = ERROR_NOT_FOUND;
    return workload;
}

struct custom_workload {
    const struct kube_resource *resource;
    const struct json *scale;
};

static bool decode_custom(struct arena *arena, const struct json *object, void *record, void *context) {
    const struct custom_workload *custom = context;
    struct workload *workload = record;
    struct error unreadable;
    workload->resource = custom->resource;
    workload->enrolment = workload_enrolment(arena, object);
    workload->replicas = json_int(custom->scale, "spec.replicas", 0);
    workload->present_replicas = json_int(custom->scale, "status.replicas", 0);
    workload->surge = workload_surge(custom->resource->kind, object, workload->replicas);
    workload->containers = containers_decode(arena, json_at(object, "spec.template.spec"));
    pod_own_requests_decode(json_at(object, "spec.template.spec"), &workload->containers, workload->own_requests);
    workload->kills = oom_kills_decode(arena, object);
    selector_parse(arena, str_of(json_text(custom->scale, "status.selector")), &workload->selector, &unreadable);
    workload->selector.matches_nothing = !workload->selector.len;
    return true;
}

static const struct workload *fetch_custom(struct kube *kube, const struct kube_resource *resource,
                                           const char *namespace, const char *name, struct error *err) {
    struct arena arena = {0};
    struct error failure = {0};
    struct custom_workload custom = {.resource = resource};
    const struct json *object = kube_get(kube, &arena, kube_path(&arena, resource, namespace, name, NULL), &failure);
    if (object || failure.kind == ERROR_FORBIDDEN)
        custom.scale = kube_get(kube, &arena, kube_path(&arena, resource, namespace, name, "scale"), err);
    else
        *err = failure;
    struct cache_source source = {.record_size = sizeof(struct workload), .decode = decode_custom, .context = &custom};
    const struct workload *workload = custom.scale ? record_make(&source, object ? object : custom.scale) : NULL;
    arena_release(&arena);
    return workload;
}

/* Only /scale says where a custom kind keeps its replicas and its selector. It is read again when the watch shows that
 * the object has changed, or each time if there is no watch. */
static const struct workload *find_custom(struct workloads *workloads, const char *namespace,
                                          const struct target_ref *target, struct error *err) {
    const struct kube_api *api = kube_find_kind(workloads->kube, target->api_version, target->kind, err);
    if (!api) return NULL;
    if (!api->has_scale) {
        error_fill(err, ERROR_INVALID, "the kind %s has no /scale subresource", target->kind);
        return NULL;
    }
    if (!workloads_is_watched(workloads, target))
        return fetch_custom(workloads->kube, &api->resource, namespace, target->name, err);
    struct kind_cache *kind = open_kind(workloads, &api->resource);
    const struct record *present = cache_get(kind->cache, namespace, target->name);
    if (!present) {
        err->kind = ERROR_NOT_FOUND;
        return NULL;
    }
    pthread_mutex_lock(&workloads->scales_lock);
    const struct workload *workload = map_get(&kind->scales, present->key);
    workload = workload && text_equal(workload->meta.version, present->version) ? record_retain(workload) : NULL;
    pthread_mutex_unlock(&workloads->scales_lock);
    if (!workload) {
        workload = fetch_custom(workloads->kube, &api->resource, namespace, target->name, err);
        remember_scale(kind, present->key, workload);
    }
    record_release(present);
    return workload;
}

bool workloads_is_watched(struct workloads *workloads, const struct target_ref *target) {
    if (workloads->mode != WORKLOADS_WATCH) return false;
    if (workload_builtin(target->api_version, target->kind)) return true;
    struct error unwatched;
    const struct kube_api *api = kube_find_kind(workloads->kube, target->api_version, target->kind, &unwatched);
    return api && api->has_scale && api->namespaced &&
           cache_ready(workloads_cache(workloads, &api->resource), &unwatched);
}

const struct workload *workloads_find(struct workloads *workloads, const char *namespace,
                                      const struct target_ref *target, struct error *err) {
    if (text_empty(target->kind) || text_empty(target->name)) {
        error_fill(err, ERROR_INVALID, "the target needs a kind and a name");
        return NULL;
    }
    const struct kube_resource *resource = workload_builtin(target->api_version, target->kind);
    const struct workload *workload = resource ? find_builtin(workloads, resource, namespace, target->name, err)
                                               : find_custom(workloads, namespace, target, err);
    if (!workload && err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "%s %s/%s does not exist", target->kind, namespace, target->name);
    return workload;
}

struct owner_lookup workloads_find_owner(struct workloads *workloads, const char *namespace,
                                         const struct owner *owner) {
    struct error unknown = {0};
    const struct kube_resource *resource = workload_builtin(owner->api_version, owner->kind);
    struct owner_lookup found = {0};
    /* The core group's other kinds, such as the Node of a static pod, run nothing for anyone. */
    if (!resource && kube_group(owner->api_version).len) {
        const struct kube_api *api = kube_find_kind(workloads->kube, owner->api_version, owner->kind, &unknown);
        if (api && api->namespaced) resource = &api->resource;
        found.is_hidden = !api && unknown.kind != ERROR_NOT_FOUND;
    }
    if (!resource) return found;
    if (workloads->mode == WORKLOADS_GET) {
        struct kind_cache kind = {.workloads = workloads, .resource = resource};
        struct cache_source source = source_of(&kind, namespace);
        found.workload = fetch(workloads->kube, &source, owner->name, &unknown);
        found.is_hidden = !found.workload && unknown.kind != ERROR_NOT_FOUND;
    } else {
        /* The last records known serve during an outage too, since owners hardly change. */
        struct cache *cache = workloads_cache(workloads, resource);
        found.is_hidden = !cache_ready(cache, &unknown);
        found.workload = cache_get(cache, namespace, owner->name);
    }
    if (found.workload && *owner->uid && !text_equal(found.workload->meta.uid, owner->uid)) {
        record_release(found.workload);
        found.workload = NULL;
    }
    return found;
}

bool workloads_check_topmost(struct workloads *workloads, const struct workload *workload, struct error *err) {
    const struct owner *owner = &workload->meta.owner;
    if (!*owner->kind) return true;
    if (!workload_builtin(owner->api_version, owner->kind)) {
        const struct kube_api *api = kube_find_kind(workloads->kube, owner->api_version, owner->kind, err);
        if (!api) return err->kind == ERROR_NOT_FOUND;
        if (!api->has_scale) return true;
    }
    return error_set(err, ERROR_INVALID, "%s %s is controlled by %s %s; target that instead", workload->resource->kind,
                     workload->meta.name, owner->kind, owner->name);
}

void workloads_subscribe(struct workloads *workloads, cache_listener *listener, void *context) {
    listeners_add(&workloads->listeners, listener, context);
}

void workloads_unsubscribe(struct workloads *workloads, const void *context) {
    listeners_remove(&workloads->listeners, context);
}
