/* A request for workloads' usage, which any source can answer. The recommender and `recommend` both make them. */
#pragma once
#include "engine/steady_clock.h"
#include "kube/cache.h"
#include "model/sizing/advice.h"

/* One workload whose history is to be filled. */
struct workload_usage {
    const char *namespace, *kind, *name; /* The kind is "" if a file does not give it. */
    const struct workload *workload;     /* NULL without a cluster. */
    const struct vpa *vpa;               /* NULL if it has none. */
    struct snapshot pods;                /* Those that exist, finished ones too. */
    struct workload_history *history;
    const struct usage_source *source; /* The first that had samples for it, or NULL. */
};
typedef VEC(struct workload_usage *) workload_usage_list;

struct unreadable_checkpoint {
    const char *key, *cause;
};

struct usage_query {
    struct kube *kube; /* NULL for a file alone. */
    const struct settings *settings;
    struct arena *arena; /* For the results. */
    int64_t now;
    const struct steady_clock *clock; /* Dates live readings; NULL takes them as they are. */
    workload_usage_list workloads;
    struct snapshot pods; /* Every pod known to exist, whoever owns it. */
    bool keeps_timelines;
    void (*progress)(const char *activity, int64_t done, int64_t total); /* May be NULL. */
    /* If set, it sees every series that a history takes, during the call only. A read that then fails may be followed
     * by another source's, so go by `source` here and by the workload's afterwards. Checkpoints have no series. */
    void (*observe)(void *context, const struct usage_source *source, const struct workload_usage *usage,
                    const struct series *series);
    void *observer;

    /* Each of these concerns one source. */
    struct prometheus *prometheus; /* If NULL, one is looked for in the cluster. */
    int64_t watch_time;            /* For how long to watch the metrics API; 0 takes one reading. */
    const struct usage_file *file;

    /* Results. */
    const char *origin; /* "Prometheus at ..." */
    text_list warnings;
