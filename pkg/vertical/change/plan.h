/* From a concluded study to changes of pod templates, and the writing of them. */
#pragma once
#include "vertical/change/patch.h"
#include "vertical/recommend/study.h"

struct template_plan {
    struct resource_change change;        /* of the template's containers */
    enum bound (*bounds)[RESOURCE_COUNT]; /* for each of them */
    bool changed;
    const char *pod_spec_members; /* of the patch */
    const char *undo_note;        /* NULL if this is the undoing */
    const char *manager;          /* see template_manager */
    const char *refusal;          /* why it cannot be undone, or NULL */
};

static inline bool subject_changes(const struct subject *subject) { return subject->plan && subject->plan->changed; }

struct plan_options {
    double threshold;
    bool force, requests_only;
};

/* These give a plan to each subject that has a pod template. The study must keep manifests. */
bool study_plan(struct study *study, const struct plan_options *options, struct error *err);
/* Subjects with nothing to undo get none. Values that someone has changed since get a refusal, unless `force`. */
void study_plan_undo(struct study *study, bool force);

/* A patch that kustomize and kubectl take, as compact JSON. */
const char *plan_patch(struct arena *arena, const struct subject *subject, bool with_namespace);
/* Patches the workload, unless its resources have changed since it was read. */
bool plan_write(const struct study *study, const struct subject *subject, struct error *err);
