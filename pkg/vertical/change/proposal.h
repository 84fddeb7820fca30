/* From a report's advice to changes of pod templates, and the writing of them. */
#pragma once
#include "model/sizing/staging.h"
#include "vertical/change/patch.h"
#include "vertical/report/report.h"

struct proposal {
    struct resource_change change;        /* Of the template's containers, as their pods are admitted. */
    struct resource_change written;       /* The same as the template has it, with no default that need not be set. */
    enum bound (*bounds)[RESOURCE_COUNT]; /* For each of them. */
    bool changed;
    const char *manager; /* See template_manager. */

    /* Of the rollout that a change brings. */
    struct stage stage;
    const char *outage, *deferral; /* See staging.h. */

    /* Only for an undoing. */
    const char *undo_members, *undo_annotations; /* Of the patch's pod spec and annotations. */
    const char *problem;                         /* Why it cannot be undone, or NULL. */
};
static inline bool proposal_changes(const struct workload_report *workload) {
    return workload->proposal && workload->proposal->changed;
}

struct proposal_options {
    double threshold;
    bool force, requests_only;
    bool is_preview; /* Nothing will be changed, so constraints that cannot be read are done without. */
};
/* Gives a proposal to each workload that has a pod template. The report must keep manifests. Without a cluster, the
 * constraints are those that were given to report->cluster. */
bool proposals_make(struct report *report, const struct proposal_options *options, struct error *err);
/* Workloads with nothing to undo get none. Values that someone has changed since are a problem, unless `force`. */
void proposals_undo(struct report *report, bool force);
/* The same for one workload, whose `pods` tell what harm the change did. */
struct proposal *proposal_undo(struct arena *arena, const char *kind, const struct json *object,
                               const struct snapshot *pods, bool force);

enum patch_form {
    PATCH_STRATEGIC, /* For kubectl and kustomize, where the kind is built in. */
    PATCH_KUSTOMIZE, /* For a custom kind, in a file with other patches. */
    PATCH_JSON,      /* For a custom kind alone. */
};
/* Appends a YAML document with all the values of the containers that have advice, whether they change or not. Returns
 * false if there are none. */
bool proposal_patch(const struct workload_report *workload, enum patch_form form, bool with_namespace, struct buf *out);
/* Patches the workload, unless its pod template has changed since it was read, and gives its new generation. */
bool proposal_write(struct kube *kube, const struct workload_report *workload, int64_t *generation, struct error *err);
