#include "vertical/report/cluster.h"

#include "vertical/report/manifest.h"

/* Even one workload needs its neighbours' pods: where it has none that a shared Prometheus has seen, theirs tell which
 * cluster is ours. */
void report_start_reading(struct report *report, const char *namespace) {
    struct cache_source pods = pod_source(namespace, report->pod_details);
    struct cache_source vpas = vpa_source(namespace);
    report->cluster.namespace = namespace;
    report->pods = caches_acquire(report->cluster.caches, &pods);
    report->vpas = caches_acquire(report->cluster.caches, &vpas);
    report->cluster.workloads = workloads_open(report->query.kube, namespace, WORKLOADS_LIST);
    constraint_reader_start(&report->cluster, CONSTRAINT_HPAS);
    constraint_reader_start_policies(&report->cluster);
}

static const struct workload *decode_workload(struct kube *kube, const struct kube_resource *resource,
                                              const struct json *object, struct error *err) {
    const struct kube_resource *builtin = workload_builtin(resource->api_version, resource->kind);
    if (builtin) resource = builtin;
    if (builtin || workload_has_template(object))
        return record_make(&(struct cache_source){.query = {.resource = resource},
                                                  .record_size = sizeof(struct workload),
                                                  .decode = workload_decode,
                                                  .context = (void *)resource},
                           object);
    struct target_ref target = {
        .api_version = resource->api_version, .kind = resource->kind, .name = json_text(object, "metadata.name")};
    struct workloads *workloads = workloads_open(kube, NULL, WORKLOADS_GET);
    const struct workload *workload = workloads_find(workloads, json_text(object, "metadata.namespace"), &target, err);
    workloads_close(workloads);
    return workload;
}

static void add_containers(struct report *report, struct workload_report *workload, const struct containers *specs,
                           bool in_template) {
    history_mark_present(&workload->history, specs, report->query.settings);
    VEC_EACH (spec, specs) {
        if (spec->role == CONTAINER_INIT) continue;
        struct container_report *container = report_find_container(workload, spec->name);
        if (!container) {
            container = report_add_container(report, workload, spec->name);
            container->spec = spec;
            container->in_template = in_template;
            container->is_injected = !in_template && workload->usage.workload->containers.len;
        }
        RESOURCE_EACH (r) {
            /* Where the template has no request, its limit stands in, or else a default that only the pods show. */
            int64_t request = spec->requests[r] >= 0 ? spec->requests[r] : spec->limits[r];
            if (container->requests[r] == AMOUNT_UNSET) container->requests[r] = request;
            container->pods_differ |= container->requests[r] != request;
        }
    }
}

bool report_add_object(struct report *report, const struct kube_api *api, const struct json *object, bool named,
                       struct error *err) {
    const struct kube_resource *resource = &api->resource;
    if (!api->has_scale && !workload_builtin(resource->api_version, resource->kind) && !workload_has_template(object))
        return error_set(err, ERROR_USAGE,
                         "a %s is not a workload; name a Deployment, StatefulSet, DaemonSet, CronJob or Job",
                         resource->kind);
    if (report_find(report, json_text(object, "metadata.namespace"), resource->kind,
                    json_text(object, "metadata.name")))
        return true;
    const struct workload *record = decode_workload(report->query.kube, resource, object, err);
    if (!record) return false;
    const struct owner *owner = &record->meta.owner;
    if (!named && *owner->kind &&
        (workload_builtin(owner->api_version, owner->kind) ||
         report_find(report, record->meta.namespace, owner->kind, owner->name))) {
        record_release(record);
        return true;
    }
    struct workload_report *workload = report_add(report, record->meta.namespace, resource->kind, record->meta.name);
    workload->usage.workload = record;
    if (report->keeps_manifests)
        workload->manifest = report_manifest(&report->arena, object, report->outlines_containers);
    add_containers(report, workload, &record->containers, true);
    usage_progress(&report->query, "Reading workloads", (int64_t)report->workloads.len, 0);
    return true;
}

struct custom_listing {
    struct report *report;
    const struct kube_api *api;
};

static bool add_custom(void *context, const struct json *object, struct error *err) {
    const struct custom_listing *listing = context;
    return !workload_has_template(object) || report_add_object(listing->report, listing->api, object, false, err);
}

void report_add_custom_kinds(struct report *report, const char *namespace, const char *selector) {
    struct kube *kube = report->query.kube;
    kube_apis apis = {0};
    struct error err;
    if (!kube_find_scalable_custom_kinds(kube, &report->arena, &apis, &err))
        usage_warn(&report->query, "custom kinds of workload are left out: %s", err.message);
    VEC_EACH (api, &apis) {
        struct kube_query query = {.resource = &(*api)->resource, .namespace = namespace, .label_selector = selector};
        struct custom_listing listing = {.report = report, .api = *api};
        if (!kube_list(kube, &query, add_custom, &listing, NULL, &err) && err.kind != ERROR_FORBIDDEN)
            usage_warn(&report->query, "%s are left out: %s", query.resource->plural, err.message);
    }
}

static void attach_pods(struct report *report) {
    report->query.pods = cache_snapshot(report->pods, NULL);
    report->owners = owners_open(report->cluster.workloads, &report->query.pods);
    VEC_EACH (each, &report->workloads) {
        struct workload_usage *usage = &(*each)->usage;
        usage->pods = owners_pods(report->owners, usage->workload);
        SNAPSHOT_EACH (struct pod, pod, &usage->pods)
            if (!pod_finished(pod) && !pod->meta.deleted) add_containers(report, *each, &pod->containers, false);
    }
    owners_trim(report->owners);
}

static bool attach_vpas(struct report *report, struct error *err) {
    if (!cache_ready(report->vpas, err)) {
        if (err->kind == ERROR_FORBIDDEN)
            usage_warn(&report->query, "VPAs' policies and checkpoints are left out: %s", err->message);
        return err->kind == ERROR_NOT_FOUND || err->kind == ERROR_FORBIDDEN;
    }
    report->vpa_snapshot = cache_snapshot(report->vpas, NULL);
    SNAPSHOT_EACH (struct vpa, vpa, &report->vpa_snapshot) {
        struct workload_report *workload = report_find(report, vpa->meta.namespace, vpa->target.kind, vpa->target.name);
        if (!workload || workload->usage.vpa || *vpa->problem) continue;
        struct target_ref own = target_ref_of(workload->usage.workload);
        if (target_ref_equal(&vpa->target, &own)) workload->usage.vpa = vpa;
    }
    return true;
}

static void note_hpas(struct report *report, struct workload_report *workload) {
    struct arena scratch = {0};
    size_t count = workload->containers.len;
    struct containers current = {.items = ARENA_ARRAY(&scratch, struct container, count), .len = count};
    struct size_goal *goals = ARENA_ARRAY(&scratch, struct size_goal, count);
    for (size_t i = 0; i < count; i++) {
        current.items[i].name = workload->containers.items[i].name;
        memcpy(current.items[i].requests, workload->containers.items[i].requests, sizeof current.items[i].requests);
    }
    hpa_list hpas = constraint_reader_hpas(&report->cluster, workload->usage.workload, &scratch);
    workload->remarks = constraints_hold_template_for_hpas(&hpas, &current, goals, &report->arena);
    for (size_t i = 0; i < count; i++)
        memcpy(workload->containers.items[i].held_by_hpa, goals[i].held_by_hpa, sizeof goals[i].held_by_hpa);
    arena_release(&scratch);
}

bool report_read_pods_and_vpas(struct report *report, struct error *err) {
    if (!report->workloads.len) return true;
    if (!report->pods) report_start_reading(report, usage_namespace(&report->query));
    usage_progress(&report->query, "Reading the pods of workloads", (int64_t)report->workloads.len, 0);
    if (!cache_ready(report->pods, err) || !attach_vpas(report, err)) return false;
    attach_pods(report);
    /* The report can do without HPAs. A proposal asks for them again, and cannot. */
    struct error ignored;
    if (constraint_reader_refresh(&report->cluster, &ignored))
        VEC_EACH (workload, &report->workloads) note_hpas(report, *workload);
    return true;
}
