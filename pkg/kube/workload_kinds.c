#include "kube/workload_kinds.h"

const struct workload_kind workload_kinds[] = {
    {.resource = &kube_deployments,
     .short_name = "deploy",
     .template_path = "spec.template",
     .intermediate = &kube_replica_sets,
     .has_scale = true},
    {.resource = &kube_stateful_sets, .short_name = "sts", .template_path = "spec.template", .has_scale = true},
    {.resource = &kube_replica_sets, .short_name = "rs", .template_path = "spec.template", .has_scale = true},
    {.resource = &kube_daemon_sets, .short_name = "ds", .template_path = "spec.template"},
    {.resource = &kube_jobs, .short_name = "", .template_path = "spec.template"},
    {.resource = &kube_cron_jobs,
     .short_name = "cj",
     .template_path = "spec.jobTemplate.spec.template",
     .intermediate = &kube_jobs},
    {.resource = &kube_replication_controllers,
     .short_name = "rc",
     .template_path = "spec.template",
     .has_scale = true},
};

const struct workload_kind *workload_kind_find(const char *api_version, const char *kind) {
    struct str group = kube_group(api_version);
    /* References written for older clusters name no group, or the one that Deployments first had. */
    bool any_group = !group.len || str_is(group, "extensions");
    for (const struct workload_kind *each = workload_kinds; each < workload_kinds + WORKLOAD_KIND_COUNT; each++)
        if (text_equal(each->resource->kind, kind) &&
            (any_group || str_equal(group, kube_group(each->resource->api_version))))
            return each;
    return NULL;
}

const struct workload_kind *workload_kind_typed(struct str type) {
    struct str group;
    str_cut(type, '.', &type, &group);
    for (const struct workload_kind *each = workload_kinds; each < workload_kinds + WORKLOAD_KIND_COUNT; each++)
        if (type.len && (str_is_nocase(type, each->resource->kind) || str_is_nocase(type, each->resource->plural) ||
                         str_is_nocase(type, each->short_name)))
            return each;
    return NULL;
}
