#include "vertical/manifests/workloads.h"

#include "vertical/manifests/guards.h"
#include "vertical/manifests/markers.h"
#include "vertical/report/cluster.h"
#include "json/merge.h"
#include "json/writer.h"

struct filler {
    struct manifests *manifests;
    struct report *report;
    struct arena scratch;
    struct id_map live;   /* Objects in the cluster, by identity. */
    struct id_map listed; /* Kinds in namespaces. */
};

static uint64_t identity(const char *kind, const char *namespace, const char *name) {
    return id_mix_text(id_of_name(namespace, name), kind);
}

struct live_listing {
    struct filler *filler;
    const char *kind;
};

static bool keep_live(void *context, const struct json *object, UNUSED struct error *err) {
    const struct live_listing *listing = context;
    struct manifests *manifests = listing->filler->manifests;
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "metadata.name");
    if (!manifests_find(manifests, namespace, listing->kind, name)) return true;
    id_map_at(&manifests->arena, &listing->filler->live, identity(listing->kind, namespace, name))->value =
        (void *)json_merge(&manifests->arena, object, "{\"metadata\":{\"managedFields\":null}}");
    return true;
}

/* Leaves *live NULL for a workload that the cluster does not have, or whose kind it does not know. */
static bool find_live(struct filler *filler, const struct manifest_workload *workload, const struct json **live,
                      struct error *err) {
    struct kube *kube = filler->report->query.kube;
    struct arena *arena = &filler->manifests->arena;
    *live = NULL;
    if (!kube) return true;
    const struct kube_api *api =
        workload->object ? kube_find_kind(kube, json_text(workload->object, "apiVersion"), workload->kind, err)
                         : kube_find_type(kube, workload->kind, err);
    if (!api) return err->kind == ERROR_NOT_FOUND;
    struct kube_query query = {.resource = &api->resource, .namespace = workload->namespace};
    if (!id_map_at(arena, &filler->listed, identity(workload->kind, workload->namespace, ""))->count++ &&
        !kube_list(kube, &query, keep_live, &(struct live_listing){.filler = filler, .kind = workload->kind}, NULL,
                   err))
        return false;
    *live = id_map_get(&filler->live, identity(workload->kind, workload->namespace, workload->name)).value;
    if (*live)
        *live = json_merge(
            arena, *live,
            json_format(arena, "{'apiVersion':%s,'kind':%s}", api->resource.api_version, api->resource.kind));
    return true;
}

/* The object as it would be after a deploy. */
static const struct json *as_deployed(struct arena *arena, const struct manifest_workload *workload,
                                      const struct json *live) {
    const struct workload_kind *builtin = workload_kind_find(json_text(workload->object, "apiVersion"), workload->kind);
    struct buf patch = {0};
    json_write(&patch, "{'status':%p,'metadata':{'namespace':%s,'uid':%s,'annotations':{",
               (const void *)json_get(live, "status"), workload->namespace, json_text(live, "metadata.uid"));
    JSON_EACH (annotation, json_at(live, "metadata.annotations"))
        if (text_starts(annotation->key, "kubectl-autoscale.dev/"))
            json_write(&patch, "%s:%s", annotation->key, annotation->text);
    json_write(&patch, "}},'spec':{");
    /* A count that is quoted or left to substitution, as in ${REPLICAS}, is no number yet. */
    int64_t replicas = json_int(live, "spec.replicas", 1);
    str_to_int(str_of(json_text(workload->object, "spec.replicas")), &replicas);
    if (!builtin || builtin->has_scale) json_write(&patch, "'replicas':%ld", replicas);
    if (!builtin) json_write(&patch, "'selector':{}");
    json_write(&patch, "}}");
    return json_merge(arena, workload->object, arena_take(arena, &patch));
}

static bool add_workload(struct filler *filler, struct manifest_workload *workload, bool is_named, struct error *err) {
    struct report *report = filler->report;
    const struct json *live;
    if (!find_live(filler, workload, &live, err)) return false;
    if (workload->markers.len) workload->object = markers_object(&filler->manifests->arena, workload, live);
    struct kube_api *api = ARENA_NEW(&report->arena, struct kube_api);
    api->resource = (struct kube_resource){.api_version = json_copy(&report->arena, workload->object, "apiVersion"),
                                           .plural = "",
                                           .kind = json_copy(&report->arena, workload->object, "kind")};
    size_t count = report->workloads.len;
    bool ok = report_add_object(report, api, as_deployed(&filler->scratch, workload, live), is_named, err);
    if (report->workloads.len > count) workload->report = report->workloads.items[count];
    arena_reset(&filler->scratch);
    return ok;
}

/* A Job's template cannot be changed, so a deploy would fail, unless the Job is made anew each time. */
static bool is_lasting_job(const struct manifest_workload *workload) {
    const struct json *job = workload->object;
    return job && text_equal(workload->kind, "Job") && !json_at(job, "spec.ttlSecondsAfterFinished") &&
           !*annotation_of(job, "helm.sh/hook") && !*annotation_of(job, "argocd.argoproj.io/hook") &&
           !*annotation_of(job, "kustomize.toolkit.fluxcd.io/force");
}

bool manifests_fill_report(struct manifests *manifests, const struct manifest_choice *choice, struct report *report,
                           struct error *err) {
    struct filler filler = {.manifests = manifests, .report = report};
    bool ok = true;
    report->keeps_manifests = true;
    VEC_EACH (each, &manifests->workloads) {
        struct manifest_workload *workload = *each;
        if (workload->is_repeat || !*workload->name || text_equal(workload->kind, "Pod") ||
            !choice->wants(choice->context, workload))
            continue;
        if (!choice->has_names && is_lasting_job(workload))
            *VEC_PUSH(&manifests->arena, &manifests->files.notes) = arena_printf(
                &manifests->arena,
                "job/%s is passed over, since a deploy cannot change a Job that exists; name it to include it.",
                workload->name);
        else if (!(ok = add_workload(&filler, workload, choice->has_names, err)))
            break;
    }
    arena_release(&filler.scratch);
    return ok && (!report->query.kube || report_read_pods_and_vpas(report, err)) && guards_add(manifests, report, err);
}
