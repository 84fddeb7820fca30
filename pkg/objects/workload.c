#include "objects/workload.h"

#include "objects/pod_resources.h"
#include "json/json.h"

struct target_ref target_ref_decode(struct arena *arena, const struct json *reference) {
    return (struct target_ref){.api_version = json_intern(arena, reference, "apiVersion"),
                               .kind = json_intern(arena, reference, "kind"),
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

const char *workload_template_path(const char *kind) {
    const struct workload_kind *builtin = workload_kind_find("", kind);
    return builtin ? builtin->template_path : "spec.template";
}

const struct json *workload_template(const char *kind, const struct json *object) {
    return json_at(object, workload_template_path(kind));
}

bool workload_has_template(const struct json *object) {
    return json_count(json_at(object, "spec.template.spec.containers")) &&
           json_is(json_at(object, "spec.selector"), JSON_OBJECT);
}

int64_t workload_share_of_pods(const char *text, int64_t pods, bool rounds_up) {
    struct str number = str_of(text);
    bool is_percent = str_strip_suffix(&number, "%");
    int64_t share = 0;
    str_to_int(number, &share);
    if (is_percent) share = (rounds_up ? fraction_up : fraction_down)(pods, MAX(share, 0), PERCENT);
    return MAX(0, MIN(pods, share));
}

/* A manifest lacks the defaults that the API server fills in. Canary and blue-green are Argo Rollouts' strategies. */
int64_t workload_surge(const char *kind, const struct json *object, int64_t pods) {
    const struct json *strategy = json_at(object, "spec.strategy"), *canary = json_get(strategy, "canary");
    if (json_get(strategy, "blueGreen")) return pods;
    if (text_equal(json_text(strategy, "type"), "Recreate")) return 0;
    if (!strategy) strategy = json_at(object, "spec.updateStrategy");
    const char *given = canary ? json_text(canary, "maxSurge") : json_text(strategy, "rollingUpdate.maxSurge");
    return workload_share_of_pods(text_or(given, canary || text_equal(kind, "Deployment") ? "25%" : "0"), pods, true);
}

/* Some kinds have a plain map of labels where most have a LabelSelector. */
static struct selector decode_selector(struct arena *arena, const struct json *selector) {
    bool is_plain = json_is(json_first(selector), JSON_STRING);
    return is_plain ? selector_of_map(arena, selector) : selector_decode(arena, selector);
}

bool workload_decode(struct arena *arena, const struct json *object, void *record, void *context) {
    struct workload *workload = record;
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    workload->resource = context;
    const struct json *template = workload_template(workload->resource->kind, object);
    workload->selector = decode_selector(arena, text_equal(workload->resource->kind, kube_cron_jobs.kind)
                                                    ? json_at(template, "metadata.labels")
                                                    : json_get(spec, "selector"));
    /* An empty selector would claim every pod in the namespace. */
    workload->selector.matches_nothing |= !workload->selector.len;
    workload->containers = containers_decode(arena, json_get(template, "spec"));
    pod_own_requests_decode(json_get(template, "spec"), &workload->containers, workload->own_requests);
    workload->kills = oom_kills_decode(arena, object);
    workload->enrolment = workload_enrolment(arena, object);
    workload->replicas = json_int(spec, "replicas", -1);
    workload->surge = workload_surge(workload->resource->kind, object,
                                     json_int(status, "desiredNumberScheduled", MAX(workload->replicas, 0)));
    workload->present_replicas = json_int(status, "replicas", 0);
    workload->ready_replicas = json_int(status, "readyReplicas", 0);
    workload->progressing = condition_of(object, "Progressing").status;
    return true;
}
