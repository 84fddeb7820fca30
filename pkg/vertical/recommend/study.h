/* What `recommend` learns about the chosen workloads: a source fills in their usage, and then it is concluded. */
#pragma once
#include "objects/vpa.h"
#include "usage/pod_names.h"
#include "vertical/change/guards.h"
#include "objects/oom_kills.h"

enum strategy { STRATEGY_VPA, STRATEGY_PEAK };

enum source { SOURCE_NONE, SOURCE_PROMETHEUS, SOURCE_CHECKPOINTS, SOURCE_METRICS, SOURCE_CSV, SOURCE_COUNT };
const char *source_name(enum source source);

enum { TIMELINE_SLOTS = 480 };
struct timeline {
    int64_t start, end;
    double slots[TIMELINE_SLOTS]; /* the most used in each, or NaN */
};

/* A time outside the timeline gives its first or last slot. */
size_t timeline_slot(const struct timeline *timeline, int64_t time);

#define BUSY_PERCENTILE 0.95

/* One resource of one container, over all the workload's pods. */
struct evidence {
    int64_t first, last, samples;
    int64_t peak;              /* CPU: the largest of the pods' 95th percentiles. Memory: the most that any used */
    struct timeline *timeline; /* if the study keeps them */
};

struct studied_container {
    const char *name;
    const struct container *spec;     /* the template's, else a live pod's; NULL without a cluster */
    bool in_template, is_injected;    /* neither, for a kind whose template we cannot read */
    bool pods_differ;                 /* some pod requests otherwise: it was resized, or a rollout is under way */
    int64_t requests[RESOURCE_COUNT]; /* now */
    struct aggregate usage;
    struct evidence evidence[RESOURCE_COUNT];

    /* Concluded. */
    const struct container_policy *policy;
    struct recommendation result; /* AMOUNT_UNSET for a resource with no samples */
    bool has_result, thin, raised_by_oom;
    bool held_by_hpa[RESOURCE_COUNT];
    struct oom_kill worst_kill;
};

struct subject {
    const char *namespace, *kind, *name; /* the kind is "" if a file does not give it */
    const struct workload *workload;     /* NULL without a cluster */
    const char *manifest;                /* the object as JSON, if the study keeps them */
    const struct vpa *vpa;
    VEC(const struct pod *) pods; /* finished ones too */
    VEC(struct studied_container) containers;
    oom_kills kills;
    enum source source;
    text_list advice;
    struct template_plan *plan; /* see plan.h */
};

struct study {
    struct kube *kube; /* NULL for a file alone */
    const struct settings *settings;
    enum strategy strategy;
    int64_t now;
    bool keeps_timelines, keeps_manifests;
    void (*progress)(const char *activity, int64_t done, int64_t total);

    VEC(struct subject *) subjects;
    text_list warnings;
    const char *source_details[SOURCE_COUNT]; /* "Prometheus at ..." */
    int64_t timeline_start, timeline_end;     /* set by each source; 0 for no timelines */

    struct arena arena;
    struct map by_name, by_live_pod;
    const char *namespace; /* the one that holds every subject, or NULL */
    struct cache *pod_cache, *vpa_cache;
    struct snapshot pods, vpas;
    struct guards guards;
};

void study_release(struct study *study);
void study_warn(struct study *study, const char *format, ...) PRINTF(2, 3);

/* NULL if there is none. */
struct subject *study_find(const struct study *study, const char *namespace, const char *kind, const char *name);
struct subject *study_add(struct study *study, const char *namespace, const char *kind, const char *name);
struct studied_container *subject_find(const struct subject *subject, const char *container);
/* It may move the subject's other containers. */
struct studied_container *subject_add(struct study *study, struct subject *subject, const char *container);
/* How many pods the totals count. */
int64_t subject_replicas(const struct subject *subject);

/* Takes all of one pod's samples of a resource, in time order. `step` is 0 for single readings. */
void study_take(struct study *study, struct studied_container *studied, enum resource r,
                const struct history_sample *samples, size_t count, int64_t step);
/* Forgets the usage that a source gave before it failed. */
void study_forget(struct study *study, enum source source);

/* Turns usage into recommendations. Pure. */
void study_conclude(struct study *study);
/* The time that the samples span, and their number. */
int64_t studied_samples(const struct studied_container *studied);
int64_t studied_history(const struct studied_container *studied);
/* The change in what all the subject's pods request, had each container its target. Unset requests count as zero. */
struct balance {
    int64_t freed[RESOURCE_COUNT], added[RESOURCE_COUNT];
};
void subject_add_balance(const struct subject *subject, struct balance *balance);
/* By "name", "cpu" or "memory" (most to free first) or "history" (shortest first). */
void study_sort(struct study *study, const char *order);
