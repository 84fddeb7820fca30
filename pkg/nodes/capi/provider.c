/* The provider: keeping Cluster API's objects in view, and resizing groups. */
#include "base/clock.h"
#include "base/log.h"
#include "nodes/capi/groups.h"
#include "nodes/capi/provider_state.h"
#include "json/writer.h"

#define TEMPLATE_LIFE (5 * TIME_MINUTE)
#define RETRY_PERIOD (30 * TIME_SECOND)

struct written_size {
    int64_t size, over_generation;
    bool seen;
    char uid[];
};

struct template_status {
    struct arena arena;
    const struct json *status;
    int64_t expires;
    char key[];
};

static struct kube *open_management_cluster(const struct settings *settings, struct error *err) {
    /* An empty kubeconfig leaves the pod's own service account. */
    struct kube *kube =
        kube_open(&(struct kube_options){.kubeconfig = text_or(settings->cloud_config, "/dev/null")}, err);
    if (kube) return kube;
    if (text_empty(settings->cloud_config))
        error_fill(
            err, ERROR_INVALID,
            "--clusterapi-cloud-config-authoritative needs a pod's service account; outside a pod, give --cloud-config");
    else
        error_prefix(err, "--cloud-config");
    return NULL;
}

struct provider *provider_open(struct kube *home, const struct settings *settings, bool watch, struct error *err) {
    struct kube *kube = provider_is_elsewhere(settings) ? open_management_cluster(settings, err) : home;
    if (!kube) return NULL;
    struct provider *provider = HEAP_NEW(struct provider);
    *provider = (struct provider){.kube = kube, .home = home, .watch = watch};
    return provider;
}

static void close_caches(struct provider *provider) {
    for (enum capi_kind kind = 0; kind < CAPI_KIND_COUNT; kind++) {
        cache_close(provider->caches[kind]);
        provider->caches[kind] = NULL;
    }
    provider->next_discovery = 0;
}

/* Drops a template that no group has asked for since long after it expired. The context is the time. */
static bool drop_template(void *value, void *context) {
    struct template_status *template = value;
    if (template->expires > *(const int64_t *)context - TEMPLATE_LIFE) return false;
    arena_release(&template->arena);
    free(template);
    return true;
}

static bool drop_unseen_write(void *value, UNUSED void *context) {
    struct written_size *written = value;
    bool drop = !written->seen;
    written->seen = false;
    if (drop) free(written);
    return drop;
}

void provider_close(struct provider *provider) {
    if (!provider) return;
    close_caches(provider);
    for (enum capi_kind kind = 0; kind < CAPI_KIND_COUNT; kind++) snapshot_release(&provider->snapshots[kind]);
    map_drop_if(&provider->templates, drop_template, &(int64_t){TIME_NEVER});
    map_release(&provider->templates);
    MAP_EACH (entry, &provider->written) free(entry->value);
    map_release(&provider->written);
    free(provider->namespace);
    if (provider->kube != provider->home) kube_close(provider->kube);
    free(provider);
}

const struct kube_api *capi_find_api(struct provider *provider, enum capi_kind kind, struct error *err) {
    return kube_find_kind(provider->kube, CAPI_PREFIX, capi_kind_name(kind), err);
}

struct cache_source capi_source(const struct kube_api *api, enum capi_kind kind, const char *namespace) {
    const struct kube_query query = {.resource = &api->resource, .namespace = namespace};
    if (kind == CAPI_MACHINE)
        return (struct cache_source){
            .query = query, .record_size = sizeof(struct capi_machine), .decode = capi_machine_decode};
    if (kind == CAPI_CLUSTER)
        return (struct cache_source){
            .query = query, .record_size = sizeof(struct capi_cluster), .decode = capi_cluster_decode};
    return (struct cache_source){
        .query = query, .record_size = sizeof(struct capi_scalable), .decode = capi_scalable_decode};
}

/* When all filters name one namespace, a Role there is all that we need. */
static void follow_namespace(struct provider *provider, struct arena *arena, const struct settings *settings) {
    const char *only = NULL;
    VEC_EACH (text, &settings->group_discovery) {
        struct discovery_filter filter;
        struct error checked_with_the_settings;
        discovery_filter_parse(arena, *text, &filter, &checked_with_the_settings);
        only = !only || text_equal(only, filter.namespace) ? text_or(filter.namespace, "") : "";
    }
    if (text_equal(only, provider->namespace)) return;
    close_caches(provider);
    free(provider->namespace);
    provider->namespace = text_empty(only) ? NULL : heap_copy(only);
}

static bool open_caches(struct provider *provider, struct error *err) {
    if (provider->caches[CAPI_MACHINE] && clock_now() < provider->next_discovery) return true;
    for (int kind = CAPI_KIND_COUNT - 1; kind >= 0; kind--) {
        if (provider->caches[kind]) continue;
        const struct kube_api *api = capi_find_api(provider, kind, err);
        if (!api && err->kind != ERROR_NOT_FOUND) return false;
        if (!api && kind == CAPI_MACHINE)
            return error_set(err, ERROR_NOT_FOUND,
                             "Cluster API is not installed at %s; if its objects are in a management "
                             "cluster, give --cloud-config",
                             kube_server(provider->kube));
        if (!api) continue;
        struct cache_source source = capi_source(api, kind, provider->namespace);
        provider->caches[kind] = cache_open(provider->kube, &source, provider->watch);
    }
    provider->next_discovery = clock_now() + RETRY_PERIOD;
    return true;
}

static void refresh_template(struct provider *provider, const struct capi_scalable *group,
                             struct template_status *template) {
    const struct owner *reference = &group->infrastructure;
    struct arena arena = {0};
    struct error err;
    const struct kube_api *api = kube_find_kind(provider->kube, reference->api_version, reference->kind, &err);
    const struct json *object =
        api ? kube_get(provider->kube, &arena,
                       kube_path(&arena, &api->resource, group->meta.namespace, reference->name, NULL), &err)
            : NULL;
    template->expires = clock_now() + (json_at(object, "status.capacity") ? TEMPLATE_LIFE : RETRY_PERIOD);
    if (object) {
        arena_release(&template->arena);
        template->status = json_parse(
            &template->arena, str_of(json_format(&arena, "%p", (const void *)json_get(object, "status"))), &err);
    } else {
        log_debug("read %s: %s", template->key, err.message);
    }
    arena_release(&arena);
}

static const struct json *find_template_status(void *context, const struct capi_scalable *group) {
    struct provider *provider = context;
    if (!*group->infrastructure.kind || !*group->infrastructure.name) return NULL;
    struct buf key = {0};
    buf_printf(&key, "%s/%s/%s", group->infrastructure.kind, group->meta.namespace, group->infrastructure.name);
    struct template_status *template = map_get(&provider->templates, key.ptr);
    if (!template) {
        template = HEAP_NEW_NAMED(struct template_status, key, key.ptr);
        map_put(&provider->templates, template->key, template);
    }
    buf_release(&key);
    if (clock_now() >= template->expires) refresh_template(provider, group, template);
    return template->status;
}

void capi_note_write(struct provider *provider, const struct capi_scalable *object, int64_t size) {
    struct written_size *written = map_get(&provider->written, object->meta.uid);
    if (!written) {
        written = HEAP_NEW_NAMED(struct written_size, uid, object->meta.uid);
        map_put(&provider->written, written->uid, written);
    }
    written->size = size;
    written->over_generation = object->meta.generation;
}

/* A cache that has not seen our write yet must not make us buy again. */
static void compare_with_our_write(struct provider *provider, struct node_group *group) {
    const struct capi_scalable *object = ((const struct capi_group *)group->source)->object;
    struct written_size *written = map_get(&provider->written, object->meta.uid);
    if (!written || object->meta.generation > written->over_generation) return;
    written->seen = true;
    group->size = written->size;
    group->settling = true;
}

static bool take_snapshots(struct provider *provider, struct arena *arena, const struct settings *settings,
                           struct error *err) {
    follow_namespace(provider, arena, settings);
    if (!open_caches(provider, err)) return false;
    for (enum capi_kind kind = 0; kind < CAPI_KIND_COUNT; kind++) {
        snapshot_release(&provider->snapshots[kind]);
        provider->snapshots[kind] = (struct snapshot){0};
        if (!provider->caches[kind]) continue;
        if (!cache_ready(provider->caches[kind], err)) {
            /* A user who may not list Clusters learns of a pause from the groups' Paused condition. */
            if (kind == CAPI_CLUSTER && err->kind == ERROR_FORBIDDEN) continue;
            if (err->kind == ERROR_NOT_FOUND) close_caches(provider); /* an upgrade may have retired the version */
            return false;
        }
        provider->snapshots[kind] = cache_snapshot(provider->caches[kind], NULL);
    }
    return true;
}

bool provider_check_list(struct provider *provider, struct arena *arena, const struct settings *settings,
                         text_list *problems, struct error *err) {
    group_bounds_list listed = {0};
    if (!node_groups_in_force(arena, settings, &listed, err)) return false;
    if (!listed.len) return true;
    if (!take_snapshots(provider, arena, settings, err)) return false;
    *problems = capi_check_list(arena, provider->snapshots, &listed);
    return true;
}

bool provider_observe(struct provider *provider, struct arena *arena, const struct settings *settings,
                      struct cluster_snapshot *snapshot, struct error *err) {
    if (!take_snapshots(provider, arena, settings, err)) return false;
    capi_add_groups(arena, provider->snapshots, settings, find_template_status, provider, snapshot);
    VEC_EACH (group, &snapshot->groups) compare_with_our_write(provider, group);
    map_drop_if(&provider->written, drop_unseen_write, NULL);
    map_drop_if(&provider->templates, drop_template, &(int64_t){clock_now()});
    return true;
}
