#include "cli/recommend/resized_pods.h"

#include "base/log.h"
#include "kube/update.h"
#include "model/sizing/enrolment.h"
#include "vertical/change/proposal.h"
#include "vertical/resize/restore.h"

resized_pods resized_pods_find(struct arena *arena, const struct report *report) {
    resized_pods found = {0};
    VEC_EACH (each, &report->workloads) {
        const struct workload_report *workload = *each;
        const struct proposal *proposal = workload->proposal;
        if (proposal && (proposal->problem || !proposal->deferral)) continue;
        struct sizing_facts facts = {0};
        constraints_limit_ranges(&report->cluster.constraints, workload->usage.namespace, &facts);
        struct containers template = pod_resources_admitted(
            arena, proposal ? &proposal->change.after : &workload->usage.workload->containers, facts.container_range);
        SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods) {
            /* A pod of the first generation was never resized: it comes from an earlier template, or a webhook. */
            if (pod_finished(pod) || pod->meta.deleted || pod->meta.generation == 1) continue;
            if (resize_restore_patch(arena, pod, &template))
                *VEC_PUSH(arena, &found) = (struct resized_pod){.workload = workload, .pod = pod, .template = template};
        }
    }
    return found;
}

static void warn_of_vpa(struct arena *arena, const struct workload_report *workload) {
    const struct vpa *vpa = workload->usage.vpa;
    if (!vpa || text_equal(vpa->update_mode, "Off")) return;
    const char *name = recommend_workload_name(arena, workload), *namespace = vpa->meta.namespace;
    if (labels_get(&vpa->meta.labels, ENROLLED_LABEL))
        log_warning(
            "%s is enrolled, so its pods will be resized again; to stop that: kubectl label -n %s %s --overwrite " ENROLMENT_LABEL
            "=off",
            name, namespace, name);
    else
        log_warning("the VPA of %s will resize its pods again; to stop that: kubectl patch -n %s vpa %s --type merge "
                    "-p '{\"spec\":{\"updatePolicy\":{\"updateMode\":\"Off\"}}}'",
                    name, namespace, vpa->meta.name);
}

struct pod_update {
    struct kube *kube;
    struct arena *arena;
    struct resized_pod resized;
};

static bool read_pod(void *context, struct error *err) {
    const struct cache_source source = pod_source(NULL, NULL);
    struct pod_update *update = context;
    const struct record *meta = &update->resized.pod->meta;
    const struct json *object = kube_get(update->kube, update->arena,
                                         kube_path(update->arena, &kube_pods, meta->namespace, meta->name, NULL), err);
    if (object) update->resized.pod = record_decode_whole(update->arena, &source, object);
    return object != NULL;
}

static bool write_pod(void *context, struct error *err) {
    struct pod_update *update = context;
    const struct pod *pod = update->resized.pod;
    const char *patch = resize_restore_patch(update->arena, pod, &update->resized.template);
    const char *path = kube_path(update->arena, &kube_pods, pod->meta.namespace, pod->meta.name, "resize");
    return !patch || kube_patch(update->kube, update->arena, path, KUBE_STRATEGIC_PATCH, patch, err);
}

void resized_pods_restore(struct invocation *call, const resized_pods *pods) {
    struct arena scratch = {0};
    VEC_EACH (each, pods) {
        const struct record *meta = &each->pod->meta;
        struct error err;
        struct pod_update update = {.kube = call->kube, .arena = &scratch, .resized = *each};
        if (kube_update(&(struct kube_update){.read = read_pod, .write = write_pod, .context = &update}, &err)) {
            recommend_tell(call, arena_printf(&scratch, "pod/%s restored to its template's size%s", meta->name,
                                              invocation_dry_run_note(call)));
        } else {
            log_error("pod/%s is not restored: %s", meta->name, err.message);
            call->status = EXIT_FAILED;
        }
        if (each == pods->items + pods->len - 1 || each[1].workload != each->workload)
            warn_of_vpa(&scratch, each->workload);
        arena_reset(&scratch);
    }
    arena_release(&scratch);
}
