/* From a report's advice to changes of pod templates, and the writing of them. */
#pragma once
#include "model/sizing/resources.h"
#include "vertical/change/patch.h"
#include "vertical/report/report.h"

struct proposal {
    struct resource_change change;        /* Of the template's containers. */
    enum bound (*bounds)[RESOURCE_COUNT]; /* For each of them. */
    bool changed;
    const char *pod_spec_members; /* Of the patch. */
    const char *undo_note;        /* NULL if this is the undoing. */
    const char *manager;          /* See template_manager. */
    const char *problem;          /* Why it cannot be undone, or NULL. */
};
static inline bool proposal_changes(const struct workload_report *workload) {
    return workload->proposal && workload->proposal->changed;
}

struct proposal_options {
    double threshold;
    bool force, requests_only;
    bool is_preview; /* Nothing will be changed, so constraints that cannot be read are done without. */
};
/* Gives a proposal to each workload that has a pod template. The report must keep manifests. Without a cluster,
 * the constraints are the records that the caller has put in report->cluster.constraints. */
bool proposals_make(struct report *report, const struct proposal_options *options, struct error *err);
/* Workloads with nothing to undo get none. Values that someone has changed since are a problem, unless `force`. */
void proposals_undo(struct report *report, bool force);

/* A patch that kustomize and kubectl take, as compact JSON. */
const char *proposal_patch(struct arena *arena, const struct workload_report *workload, bool with_namespace);
/* Patches the workload, unless its resources have changed since it was read. */
bool proposal_write(struct kube *kube, const struct workload_report *workload, struct error *err);
