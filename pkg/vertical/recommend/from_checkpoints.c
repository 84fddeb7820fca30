/* Usage from the histories that a recommender has stored for VPAs. */
#include "kube/cache.h"
#include "usage/checkpoint.h"
#include "vertical/recommend/sources.h"

/* A checkpoint knows neither pods nor exact values, so its peaks are those of its histograms' buckets. */
static void sum_up(struct studied_container *studied) {
    const struct aggregate *usage = &studied->usage;
    RESOURCE_EACH (r) {
        const struct histogram *histogram = &usage->histograms[r];
        if (histogram_empty(histogram)) continue;
        int64_t peak = usage_percentile(histogram, r == RESOURCE_CPU ? BUSY_PERCENTILE : 1);
        studied->evidence[r] = (struct evidence){usage->first, usage->last, MAX(usage->count, 1), peak};
    }
}

static bool take_checkpoint(void *context, const struct json *checkpoint, UNUSED struct error *err) {
    struct study *study = context;
    const char *namespace = json_text(checkpoint, "metadata.namespace");
    const struct vpa *vpa = snapshot_find(&study->vpas, namespace, json_text(checkpoint, "spec.vpaObjectName"));
    struct subject *subject = vpa ? study_find(study, namespace, vpa->target.kind, vpa->target.name) : NULL;
    if (!subject || subject->vpa != vpa || (subject->source && subject->source != SOURCE_CHECKPOINTS)) return true;
    struct studied_container *studied = subject_find(subject, json_text(checkpoint, "spec.containerName"));
    if (!studied) return true;
    struct error flaw;
    if (!checkpoint_merge(&studied->usage, json_get(checkpoint, "status"), &flaw))
        study_warn(study, "checkpoint %s/%s is left out: %s", namespace, json_text(checkpoint, "metadata.name"),
                   flaw.message);
    if (aggregate_has_samples(&studied->usage)) subject->source = SOURCE_CHECKPOINTS;
    sum_up(studied);
    return true;
}

bool study_read_checkpoints(struct study *study, struct error *err) {
    bool is_worth_asking = false;
    VEC_EACH (subject, &study->subjects) is_worth_asking |= (*subject)->vpa && !(*subject)->source;
    if (!is_worth_asking)
        return error_set(err, ERROR_NOT_FOUND, "no VPA targets these workloads, so they have no checkpoints");
    study->source_details[SOURCE_CHECKPOINTS] = "the VPAs' checkpoints";
    return kube_list(study->kube, &(struct kube_query){&kube_checkpoints, study->namespace}, take_checkpoint, study,
                     NULL, err);
}
