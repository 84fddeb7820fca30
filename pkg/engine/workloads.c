#include "engine/workloads.h"

#include "kube/discovery.h"
#include "kube/listeners.h"

struct workloads {
    struct kube *kube;
    char *namespace;
    enum workloads_mode mode;
    struct listeners listeners;
    pthread_mutex_t lock; /* held to open a cache */
    struct cache *_Atomic caches[COUNT(workload_builtins)];
};

struct workloads *workloads_open(struct kube *kube, const char *namespace, enum workloads_mode mode) {
    struct workloads *workloads = HEAP_NEW(struct workloads);
    *workloads = (struct workloads){.kube = kube,
                                    .namespace = heap_copy(text_or(namespace, "")),
                                    .mode = mode,
                                    .listeners = LISTENERS_INIT,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return workloads;
}

void workloads_close(struct workloads *workloads) {
    if (!workloads) return;
    for (size_t i = 0; i < COUNT(workload_builtins); i++) cache_close(workloads->caches[i]);
    listeners_release(&workloads->listeners);
    free(workloads->namespace);
    free(workloads);
}

static struct cache_source source_of(const struct workloads *workloads, const struct kube_resource *resource) {
    return (struct cache_source){.query = {.resource = resource, .namespace = workloads->namespace},
                                 .record_size = sizeof(struct workload),
                                 .decode = workload_decode,
                                 .context = (void *)resource};
}

static struct cache *cache_of(struct workloads *workloads, const struct kube_resource *resource) {
    size_t kind = 0;
    while (kind < COUNT(workload_builtins) - 1 && workload_builtins[kind] != resource) kind++;
    pthread_mutex_lock(&workloads->lock);
    if (!workloads->caches[kind]) {
        struct cache_source source = source_of(workloads, resource);
        workloads->caches[kind] = cache_open(workloads->kube, &source, workloads->mode == WORKLOADS_WATCH);
        cache_subscribe(workloads->caches[kind], listeners_announce, &workloads->listeners);
    }
    pthread_mutex_unlock(&workloads->lock);
    return workloads->caches[kind];
}

static const struct workload *find_builtin(struct workloads *workloads, const struct kube_resource *resource,
                                           const char *namespace, const char *name, struct error *err) {
    if (workloads->mode == WORKLOADS_GET) {
        struct arena arena = {0};
        struct cache_source source = source_of(workloads, resource);
        const struct json *object =
            kube_get(workloads->kube, &arena, kube_path(&arena, resource, namespace, name, NULL), err);
        const struct workload *workload = object ? record_make(&source, object) : NULL;
        arena_release(&arena);
        return workload;
    }
    struct cache *cache = cache_of(workloads, resource);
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

static bool decode_custom(struct arena *arena, UNUSED const struct json *object, void *record, void *context) {
    const struct custom_workload *custom = context;
    struct workload *workload = record;
    struct error unreadable;
    workload->resource = custom->resource;
    workload->replicas = json_int(custom->scale, "spec.replicas", 0);
    workload->present_replicas = json_int(custom->scale, "status.replicas", 0);
    selector_parse(arena, str_of(json_text(custom->scale, "status.selector")), &workload->selector, &unreadable);
    workload->selector.matches_nothing = !workload->selector.len;
    return true;
}

static const struct workload *find_custom(struct kube *kube, const char *namespace, const struct target_ref *target,
                                          struct error *err) {
    const struct kube_api *api = kube_find_kind(kube, target->api_version, target->kind, err);
    if (!api) return NULL;
    if (!api->has_scale) {
        error_fill(err, ERROR_INVALID, "the kind %s has no /scale subresource", target->kind);
        return NULL;
    }
    struct arena arena = {0};
    const struct workload *workload = NULL;
    struct error object_failure = {0};
    const struct json *object =
        kube_get(kube, &arena, kube_path(&arena, &api->resource, namespace, target->name, NULL), &object_failure);
    if (object || object_failure.kind == ERROR_FORBIDDEN) {
        struct custom_workload custom = {
            &api->resource,
            kube_get(kube, &arena, kube_path(&arena, &api->resource, namespace, target->name, "scale"), err)};
        struct cache_source source = {.record_size = sizeof *workload, .decode = decode_custom, .context = &custom};
        if (custom.scale) workload = record_make(&source, object ? object : custom.scale);
    } else {
        *err = object_failure;
    }
    arena_release(&arena);
    return workload;
}

const struct workload *workloads_find(struct workloads *workloads, const char *namespace,
                                      const struct target_ref *target, struct error *err) {
    if (text_empty(target->kind) || text_empty(target->name)) {
        error_fill(err, ERROR_INVALID, "the target needs a kind and a name");
        return NULL;
    }
    const struct kube_resource *resource = workload_builtin(target->api_version, target->kind);
    const struct workload *workload = resource ? find_builtin(workloads, resource, namespace, target->name, err)
                                               : find_custom(workloads->kube, namespace, target, err);
    if (!workload && err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "%s %s/%s does not exist", target->kind, namespace, target->name);
    return workload;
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
