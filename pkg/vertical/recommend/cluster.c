#include "vertical/recommend/cluster.h"

#include <stdio.h>

#include "engine/workloads.h"
#include "json/writer.h"

enum { MAX_NAME = 256 };

struct sighted_pod {
    struct pod pod;
    oom_kills kills;
};

static bool decode_pod(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct sighted_pod *sighted = record;
    sighted->kills = oom_kills_noted(arena, object);
    oom_kills_add_reported(arena, object, &sighted->kills);
    return pod_decode(arena, object, &sighted->pod, NULL);
}

static void open_caches(struct study *study, const char *namespace, const char *pod_selector) {
    struct cache_source pods = {{&kube_pods, namespace, pod_selector}, sizeof(struct sighted_pod), decode_pod};
    struct cache_source vpas = {{&kube_vpas, namespace}, sizeof(struct vpa), vpa_decode};
    study->namespace = namespace;
    study->pod_cache = cache_open(study->kube, &pods, false);
    study->vpa_cache = cache_open(study->kube, &vpas, false);
    guards_open(&study->guards, GUARD_HPAS, study->kube, namespace, false);
}

void study_expect_many(struct study *study, const char *namespace) { open_caches(study, namespace, NULL); }

static const struct workload *decode_workload(struct study *study, const struct kube_resource *resource,
                                              const struct json *object, struct error *err) {
    const struct kube_resource *builtin = workload_builtin(resource->api_version, resource->kind);
    if (builtin) {
        struct cache_source source = {{builtin}, sizeof(struct workload), workload_decode, (void *)builtin};
        return record_make(&source, object);
    }
    struct target_ref target = {resource->api_version, resource->kind, json_text(object, "metadata.name")};
    struct workloads *workloads = workloads_open(study->kube, NULL, WORKLOADS_GET);
    const struct workload *workload = workloads_find(workloads, json_text(object, "metadata.namespace"), &target, err);
    workloads_close(workloads);
    return workload;
}

static void add_containers(struct study *study, struct subject *subject, const struct containers *containers,
                           bool in_template) {
    VEC_EACH (container, containers) {
        if (container->role == CONTAINER_INIT) continue;
        struct studied_container *studied = subject_find(subject, container->name);
        if (!studied) {
            studied = subject_add(study, subject, container->name);
            studied->spec = container;
            studied->in_template = in_template;
            studied->is_injected = !in_template && subject->workload->containers.len;
        }
        RESOURCE_EACH (r) {
            /* Where the template has no request, its limit stands in, or else a default that only the pods show. */
            int64_t request = container->requests[r] >= 0 ? container->requests[r] : container->limits[r];
            if (studied->requests[r] == AMOUNT_UNSET) studied->requests[r] = request;
            studied->pods_differ |= studied->requests[r] != request;
        }
    }
}

bool study_add_object(struct study *study, const struct kube_api *api, const struct json *object, bool named,
                      struct error *err) {
    const struct kube_resource *resource = &api->resource;
    if (!api->has_scale && !workload_builtin(resource->api_version, resource->kind))
        return error_set(err, ERROR_USAGE,
                         "a %s is not a workload; name a Deployment, StatefulSet, DaemonSet, CronJob or Job",
                         resource->kind);
    if (study_find(study, json_text(object, "metadata.namespace"), resource->kind, json_text(object, "metadata.name")))
        return true;
    const struct workload *workload = decode_workload(study, resource, object, err);
    if (!workload) return false;
    const struct owner *owner = &workload->meta.owner;
    if (!named && *owner->kind && workload_builtin(owner->api_version, owner->kind)) {
        record_release(workload);
        return true;
    }
    struct subject *subject = study_add(study, workload->meta.namespace, resource->kind, workload->meta.name);
    subject->workload = workload;
    subject->kills = oom_kills_noted(&study->arena, object);
    if (study->keeps_manifests) subject->manifest = json_format(&study->arena, "%p", (const void *)object);
    add_containers(study, subject, &workload->containers, true);
    study->progress("Reading workloads", (int64_t)study->subjects.len, 0);
    return true;
}

/* Deployments and CronJobs own their pods through an object whose name is theirs with a suffix. */
static struct subject *find_by_owner(const struct study *study, const struct pod *pod) {
    const struct owner *owner = &pod->meta.owner;
    struct subject *direct = study_find(study, pod->meta.namespace, owner->kind, owner->name);
    const char *suffix = strrchr(owner->name, '-');
    if (direct || !suffix || !list_contains("ReplicaSet,Job", owner->kind)) return direct;
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s", (int)(suffix - owner->name), owner->name);
    if (text_equal(owner->kind, "Job"))
        return pod_name_fits("CronJob", name, pod->meta.name) ? study_find(study, pod->meta.namespace, "CronJob", name)
                                                              : NULL;
    struct subject *deployment = study_find(study, pod->meta.namespace, "Deployment", name);
    return deployment && selector_matches(&deployment->workload->selector, &pod->meta.labels) ? deployment : NULL;
}

/* Selectors may overlap, so labels decide only where the pod's owner leaves room for doubt. */
static bool may_claim_by_labels(const struct subject *subject, const struct pod *pod) {
    const struct workload *workload = subject->workload;
    const char *owner_kind = pod->meta.owner.kind;
    if (!workload->selector.len || !text_equal(subject->namespace, pod->meta.namespace)) return false;
    if (!*owner_kind || !workload_builtin(workload->resource->api_version, subject->kind)) return true;
    if (text_equal(subject->kind, "CronJob")) return text_equal(owner_kind, "Job");
    return text_equal(subject->kind, "Deployment") && text_equal(owner_kind, "ReplicaSet") &&
           !labels_get(&pod->meta.labels, "pod-template-hash");
}

static struct subject *find_subject(const struct study *study, const struct pod *pod) {
    struct subject *owner = find_by_owner(study, pod);
    if (owner) return owner;
    VEC_EACH (subject, &study->subjects)
        if (may_claim_by_labels(*subject, pod) && selector_matches(&(*subject)->workload->selector, &pod->meta.labels))
            return *subject;
    return NULL;
}

static void attach_pods(struct study *study) {
    study->pods = cache_snapshot(study->pod_cache, NULL);
    SNAPSHOT_EACH (struct sighted_pod, sighted, &study->pods) {
        const struct pod *pod = &sighted->pod;
        struct subject *subject = find_subject(study, pod);
        if (!subject) continue;
        map_put(&study->by_live_pod, pod->meta.key, subject);
        *VEC_PUSH(&study->arena, &subject->pods) = pod;
        VEC_EACH (kill, &sighted->kills) *VEC_PUSH(&study->arena, &subject->kills) = *kill;
        if (!pod_finished(pod) && !pod->meta.deleted) add_containers(study, subject, &pod->containers, false);
    }
}

struct subject *study_subject_of_pod(const struct study *study, const char *namespace, const char *pod, bool *exists) {
    const struct record *record = snapshot_find(&study->pods, namespace, pod);
    *exists = record != NULL;
    return record ? map_get(&study->by_live_pod, record->key) : NULL;
}

static bool attach_vpas(struct study *study, struct error *err) {
    if (!cache_ready(study->vpa_cache, err)) {
        if (err->kind == ERROR_FORBIDDEN)
            study_warn(study, "VPAs' policies and checkpoints are left out: %s", err->message);
        return err->kind == ERROR_NOT_FOUND || err->kind == ERROR_FORBIDDEN;
    }
    study->vpas = cache_snapshot(study->vpa_cache, NULL);
    SNAPSHOT_EACH (struct vpa, vpa, &study->vpas) {
        struct subject *subject = study_find(study, vpa->meta.namespace, vpa->target.kind, vpa->target.name);
        if (subject && !subject->vpa && text_empty(vpa->flaw)) subject->vpa = vpa;
    }
    return true;
}

static void note_hpas(struct study *study, struct subject *subject) {
    struct arena scratch = {0};
    size_t count = subject->containers.len;
    struct containers current = {ARENA_ARRAY(&scratch, struct container, count), count};
    struct size_goal *goals = ARENA_ARRAY(&scratch, struct size_goal, count);
    for (size_t i = 0; i < count; i++) {
        current.items[i].name = subject->containers.items[i].name;
        memcpy(current.items[i].requests, subject->containers.items[i].requests, sizeof current.items[i].requests);
    }
    subject->advice = guards_hold_for_hpas(&study->guards, subject->workload, &current, goals, &study->arena);
    for (size_t i = 0; i < count; i++)
        memcpy(subject->containers.items[i].held_by_hpa, goals[i].held_by_hpa, sizeof goals[i].held_by_hpa);
    arena_release(&scratch);
}

static void open_for_subjects(struct study *study) {
    const struct subject *first = study->subjects.items[0];
    const char *namespace = first->namespace, *selector = NULL;
    VEC_EACH (subject, &study->subjects)
        if (!text_equal((*subject)->namespace, first->namespace)) namespace = NULL;
    if (study->subjects.len == 1 && first->workload->selector.len && !first->workload->selector.matches_nothing)
        selector = selector_text(&study->arena, &first->workload->selector);
    open_caches(study, namespace, selector);
}

bool study_read_surroundings(struct study *study, struct error *err) {
    if (!study->subjects.len) return true;
    if (!study->pod_cache) open_for_subjects(study);
    study->progress("Reading the pods of workloads", (int64_t)study->subjects.len, 0);
    if (!cache_ready(study->pod_cache, err) || !attach_vpas(study, err)) return false;
    attach_pods(study);
    /* The report can do without HPAs. A plan asks for them again, and cannot. */
    struct error ignored;
    if (guards_refresh(&study->guards, &ignored))
        VEC_EACH (subject, &study->subjects) note_hpas(study, *subject);
    return true;
}
