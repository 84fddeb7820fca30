#include "objects/workload.h"

#include "json/json.h"

struct target_ref target_ref_decode(struct arena *arena, const struct json *reference) {
    return (struct target_ref){.api_version = json_copy(arena, reference, "apiVersion"),
                               .kind = json_copy(arena, reference, "kind"),
                               .name = json_copy(arena, reference, "name")};
}

struct target_ref target_ref_copy(struct arena *arena, const struct target_ref *reference) {
    return (struct target_ref){.api_version = arena_text(arena, reference->api_version),
                               .kind = arena_text(arena, reference->kind),
                               .name = arena_text(arena, reference->name)};
}

const struct kube_resource *workload_builtin(const char *api_version, const char *kind) {
    const struct workload_kind *found = workload_kind_find(api_version, kind);
    return found ? found->resource : NULL;
}

bool target_ref_equal(const struct target_ref *a, const struct target_ref *b) {
    if (!text_equal(a->name, b->name) || !text_equal(a->kind, b->kind)) return false;
    const struct kube_resource *builtin = workload_builtin(a->api_version, a->kind);
    if (builtin != workload_builtin(b->api_version, b->kind)) return false;
    return builtin || text_empty(a->api_version) || text_empty(b->api_version) ||
           str_equal(kube_group(a->api_version), kube_group(b->api_version));
}

const char *workload_enrolment(struct arena *arena, const struct json *object) {
    const char *label = json_text(json_get(json_at(object, "metadata.labels"), ENROLMENT_LABEL), "");
    return arena_text(arena, text_or(label, annotation_of(object, ENROLMENT_LABEL)));
}

bool workload_decode(struct arena *arena, const struct json *object, void *record, void *context) {
    struct workload *workload = record;
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    workload->resource = context;
    const struct json *template = json_at(object, workload_kind_find("", workload->resource->kind)->template_path);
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
    workload->kills = oom_kills_decode(arena, object);
    workload->enrolment = workload_enrolment(arena, object);
    workload->replicas = json_int(spec, "replicas", -1);
    workload->present_replicas = json_int(status, "replicas", 0);
    workload->ready_replicas = json_int(status, "readyReplicas", 0);
    workload->progressing = condition_of(object, "Progressing").status;
    return true;
}
