#include "vertical/manifests/guards.h"

#include "kube/record_set.h"
#include "objects/limit_range.h"
#include "objects/policy_thresholds.h"
#include "objects/quota.h"
#include "json/merge.h"
#include "json/writer.h"

/* What the API server gives an HPA that names no metric. */
enum { HPA_DEFAULT_CPU_PERCENT = 80 };

static void write_utilization(struct buf *out, const char *resource, const char *container, int64_t percent) {
    if (*container)
        json_write(out, "{'type':'ContainerResource','containerResource':{'container':%s", container);
    else
        json_write(out, "{'type':'Resource','resource':{");
    json_write(out, "'name':%s,'target':{'averageUtilization':%ld}}}", resource, percent);
}

/* Both autoscaling/v1 and an HPA without metrics mean the utilisation of CPU. */
static const struct json *complete_hpa(struct arena *arena, const struct json *hpa) {
    if (json_count(json_at(hpa, "spec.metrics"))) return hpa;
    struct buf patch = {0};
    json_write(&patch, "{'spec':{'metrics':[");
    write_utilization(&patch, "cpu", "", json_int(hpa, "spec.targetCPUUtilizationPercentage", HPA_DEFAULT_CPU_PERCENT));
    json_write(&patch, "]}}");
    return json_merge(arena, hpa, arena_take(arena, &patch));
}

/* The HPA that KEDA makes of a ScaledObject, as far as it concerns requests. */
static const struct json *hpa_of_scaled_object(struct arena *arena, const struct json *object) {
    struct buf patch = {0};
    const char *name = text_or(json_text(object, "spec.advanced.horizontalPodAutoscalerConfig.name"),
                               arena_printf(arena, "keda-hpa-%s", json_text(object, "metadata.name")));
    json_write(&patch, "{'metadata':{'name':%s},'spec':{'scaleTargetRef':{'kind':%s},'metrics':[", name,
               text_or(json_text(object, "spec.scaleTargetRef.kind"), "Deployment"));
    JSON_EACH (trigger, json_at(object, "spec.triggers")) {
        int64_t percent;
        if (text_equal(text_or(json_text(trigger, "metricType"), json_text(trigger, "metadata.type")), "Utilization") &&
            str_to_int(str_of(json_text(trigger, "metadata.value")), &percent))
            write_utilization(&patch, json_text(trigger, "type"), json_text(trigger, "metadata.containerName"),
                              percent);
    }
    json_write(&patch, "]}}");
    return json_merge(arena, object, arena_take(arena, &patch));
}

static void *add_record(struct manifests *manifests, struct record_set *set, struct cache_source source,
                        const struct json *object) {
    struct arena *arena = &manifests->arena;
    const char *namespace = text_or(json_text(object, "metadata.namespace"), manifests->namespace);
    const void *record =
        record_make(&source, json_merge(arena, object, json_format(arena, "{'metadata':{'namespace':%s}}", namespace)));
    record_release(record_set_put(set, record));
    return (void *)record;
}

/* The API server fills in a LimitRange's defaults from its bounds. */
static void complete_range(struct limit_range *limits) {
    RESOURCE_EACH (r) {
        struct size_range *range = &limits->container[r];
        if (!range->default_limit) range->default_limit = range->max;
        if (!range->default_request) range->default_request = range->default_limit ? range->default_limit : range->min;
    }
}

static void attach_vpas(struct report *report, const struct snapshot *vpas) {
    SNAPSHOT_EACH (struct vpa, vpa, vpas) {
        struct workload_report *workload = report_find(report, vpa->meta.namespace, vpa->target.kind, vpa->target.name);
        if (workload && !*vpa->problem) workload->usage.vpa = vpa;
    }
}

/* What the workloads in the files take of a quota. */
static void count_use(struct manifests *manifests, const struct constraints *constraints, struct quota *quota) {
    struct arena arena = {0};
    quota->used = (struct sizes){0};
    quota->used_pods = 0;
    VEC_EACH (each, &manifests->workloads) {
        const struct json *object = (*each)->object;
        if (!object || (*each)->is_repeat || !text_equal((*each)->namespace, quota->meta.namespace)) continue;
        struct sizing_facts facts = {.extras = pod_resources_extras(&arena, manifest_pod_spec(object))};
        if (!quota_covers(quota, &facts.extras)) continue;
        constraints_limit_ranges(constraints, quota->meta.namespace, &facts);
        struct containers template = containers_decode(&arena, manifest_pod_spec(object)),
                          admitted = pod_resources_admitted(&arena, &template, facts.container_range);
        struct sizes pod = pod_resources_total(&admitted, &facts.extras);
        int64_t pods =
            json_int(object, "spec.replicas",
                     json_int(object, "spec.jobTemplate.spec.parallelism", json_int(object, "spec.parallelism", 1)));
        pods = MIN(MAX(pods, 0), INT32_MAX);
        quota->used_pods += pods;
        RESOURCE_EACH (r) {
            quota->used.requests[r] =
                MIN(quota->used.requests[r] + fraction_down(pod.requests[r], pods, 1), POD_RESOURCES_MAX);
            quota->used.limits[r] =
                MIN(quota->used.limits[r] + fraction_down(pod.limits[r], pods, 1), POD_RESOURCES_MAX);
        }
        arena_reset(&arena);
    }
    arena_release(&arena);
}

/* A quota in a file has no status. The cluster's count is better than ours, since it knows of every pod. */
static bool complete_quota(struct manifests *manifests, struct report *report, struct quota *quota, struct error *err) {
    count_use(manifests,
              &(struct constraints){.records[CONSTRAINT_LIMIT_RANGES] = report->cluster.given[CONSTRAINT_LIMIT_RANGES]},
              quota);
    if (!report->query.kube) return true;
    struct cache_source source = quota_source(NULL);
    const char *path =
        kube_path(&manifests->arena, source.query.resource, quota->meta.namespace, quota->meta.name, NULL);
    const struct json *object = kube_get(report->query.kube, &manifests->arena, path, err);
    if (!object) return err->kind == ERROR_NOT_FOUND;
    const struct quota *live = record_make(&source, object);
    if (live->used_pods != AMOUNT_UNSET) quota->used_pods = live->used_pods;
    RESOURCE_EACH (r) {
        if (live->used.requests[r] != AMOUNT_UNSET) quota->used.requests[r] = live->used.requests[r];
        if (live->used.limits[r] != AMOUNT_UNSET) quota->used.limits[r] = live->used.limits[r];
    }
    record_release(live);
    return true;
}

bool guards_add(struct manifests *manifests, struct report *report, struct error *err) {
    struct arena *arena = &manifests->arena;
    struct record_set sets[CONSTRAINT_COUNT] = {0}, vpas = {0};
    VEC_EACH (each, &manifests->others) {
        const struct json *object = *each;
        const char *kind = json_text(object, "kind");
        if (text_equal(kind, "HorizontalPodAutoscaler"))
            add_record(manifests, &sets[CONSTRAINT_HPAS], hpa_source(NULL), complete_hpa(arena, object));
        else if (text_equal(kind, "ScaledObject"))
            add_record(manifests, &sets[CONSTRAINT_HPAS], hpa_source(NULL), hpa_of_scaled_object(arena, object));
        else if (text_equal(kind, "ScalePolicy"))
            add_record(manifests, &sets[CONSTRAINT_HPAS], policy_thresholds_source(NULL), object);
        else if (text_equal(kind, "LimitRange"))
            complete_range(add_record(manifests, &sets[CONSTRAINT_LIMIT_RANGES], limit_range_source(NULL), object));
        else if (text_equal(kind, "ResourceQuota"))
            add_record(manifests, &sets[CONSTRAINT_QUOTAS], quota_source(NULL), object);
        else if (text_equal(kind, "VerticalPodAutoscaler"))
            add_record(manifests, &vpas, vpa_source(NULL), object);
    }
    manifests->vpas = record_set_finish(&vpas);
    attach_vpas(report, &manifests->vpas);
    for (size_t kind = 0; kind < CONSTRAINT_COUNT; kind++) report->cluster.given[kind] = record_set_finish(&sets[kind]);
    SNAPSHOT_EACH (struct quota, quota, &report->cluster.given[CONSTRAINT_QUOTAS])
        if (!complete_quota(manifests, report, (struct quota *)quota, err)) return false;
    return true;
}
