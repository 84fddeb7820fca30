#include "objects/workload.h"

#include "json/json.h"

const struct kube_resource *const workload_builtins[] = {
    &kube_deployments, &kube_replica_sets, &kube_stateful_sets,          &kube_daemon_sets,
    &kube_jobs,        &kube_cron_jobs,    &kube_replication_controllers};

struct target_ref target_ref_decode(struct arena *arena, const struct json *reference) {
    return (struct target_ref){.api_version = json_copy(arena, reference, "apiVersion"),
                               .kind = json_copy(arena, reference, "kind"),
                               .name = json_copy(arena, reference, "name")};
}

const struct kube_resource *workload_builtin(const char *api_version, const char *kind) {
    struct str group = kube_group(text_or(api_version, ""));
    /* References written for older clusters name no group, or the one that Deployments first had. */
    bool any_group = !group.len || str_is(group, "extensions");
    for (size_t i = 0; i < COUNT(workload_builtins); i++)
        if (text_equal(workload_builtins[i]->kind, kind) &&
            (any_group || str_equal(group, kube_group(workload_builtins[i]->api_version))))
            return workload_builtins[i];
    return NULL;
}

bool workload_decode(struct arena *arena, const struct json *object, void *record, void *context) {
    struct workload *workload = record;
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    workload->resource = context;
    const struct json *template = json_at(spec, context == &kube_cron_jobs ? "jobTemplate.spec.template" : "template");
    if (context == &kube_cron_jobs || context == &kube_replication_controllers) {
        const struct json *labels =
            context == &kube_cron_jobs ? json_at(template, "metadata.labels") : json_get(spec, "selector");
        workload->selector = selector_of_map(arena, labels);
    } else {
        workload->selector = selector_decode(arena, json_get(spec, "selector"));
    }
    /* An empty selector would claim every pod in the namespace. */
    workload->selector.matches_nothing |= !workload->selector.len;
    workload->containers = containers_decode(arena, json_get(template, "spec"));
    workload->replicas = json_int(spec, "replicas", -1);
    workload->present_replicas = json_int(status, "replicas", 0);
    workload->ready_replicas = json_int(status, "readyReplicas", 0);
    workload->progressing = condition_of(object, "Progressing").status;
    return true;
}
