#include "usage/checkpoints.h"

#include "usage/checkpoint_format.h"

struct loader {
    struct usage_query *query;
    struct map by_vpa;
    struct buf key;
};

static bool load(void *context, const struct json *object, UNUSED struct error *err) {
    struct loader *loader = context;
    struct usage_query *query = loader->query;
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "spec.containerName");
    buf_truncate(&loader->key, 0);
    buf_printf(&loader->key, "%s/%s", namespace, json_text(object, "spec.vpaObjectName"));
    struct workload_usage *usage = map_find(&loader->by_vpa, buf_str(&loader->key));
    if (!usage || !*name) return true;
    struct container_history *container = history_container(usage->history, name, query->settings);
    if (container->checkpoint.name) return true;
    struct error cause;
    if (!checkpoint_merge(container, object, &cause)) {
        *VEC_PUSH(query->arena, &query->unreadable) = (struct unreadable_checkpoint){
            .key = arena_printf(query->arena, "%s/%s", namespace, json_text(object, "metadata.name")),
            .cause = arena_text(query->arena, cause.message)};
        return true;
    }
    history_trim(container, query->settings, advice_policy(usage->vpa, name));
    container->checkpoint.saved_peak = history_peak(container, RESOURCE_MEMORY);
    /* A custom kind may show no template. With no pods either, its checkpoints are all that name its containers. */
    container->present |= usage->workload && !usage->workload->containers.len && !usage->pods.len;
    usage_note_source(query, usage);
    return true;
}

bool checkpoints_read_usage(struct usage_query *query, struct error *err) {
    struct loader loader = {.query = query};
    VEC_EACH (usage, &query->workloads)
        if ((*usage)->vpa) map_put(&loader.by_vpa, (*usage)->vpa->meta.key, *usage);
    if (!loader.by_vpa.len)
        return error_set(err, ERROR_NOT_FOUND, "no VPA targets these workloads, so they have no checkpoints");
    query->origin = "the VPAs' checkpoints";
    struct kube_query list = {.resource = &kube_checkpoints, .namespace = usage_namespace(query)};
    bool ok = kube_list(query->kube, &list, load, &loader, NULL, err);
    map_release(&loader.by_vpa);
    buf_release(&loader.key);
    return ok;
}
