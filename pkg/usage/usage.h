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
    VEC(struct unreadable_checkpoint) unreadable;

    /* Set by the source that is reading. */
    const struct usage_source *source;
    int64_t timeline_start, timeline_end;
};

struct usage_source {
    const char *name;
    bool (*read)(struct usage_query *query, struct error *err);
};
/* Asks one source about all the query's workloads. */
bool usage_read(const struct usage_source *source, struct usage_query *query, struct error *err);

/* Adds the OOM kills that the workload and its pods tell of. */
void usage_add_reported_kills(const struct workload_usage *usage, const struct settings *settings);

/* The facts from which its advice follows. */
struct advice_facts usage_facts(const struct workload_usage *usage, const struct settings *settings, int64_t now);

/* The rest is for the sources. */

/* The one namespace that holds all the workloads, or NULL. */
const char *usage_namespace(const struct usage_query *query);
void usage_warn(struct usage_query *query, const char *format, ...) PRINTF(2, 3);
void usage_progress(const struct usage_query *query, const char *activity, int64_t done, int64_t total);
/* Adds a series to `history`, which is the workload's or a stand-in for it. Returns the container if anything was new.
 */
struct container_history *usage_take(const struct usage_query *query, const struct workload_usage *usage,
                                     struct workload_history *history, const struct series *series);
/* Notes the source, if a container that the workload still has is among those with usage. */
void usage_note_source(const struct usage_query *query, struct workload_usage *usage);

/* The workloads that a pod counts toward. There are two when two VPAs name one target. */
struct usage_claim {
    size_t index; /* In the query's workloads. */
    struct usage_claim *next;
};
void usage_claim(struct arena *arena, struct map *claims, const char *key, size_t index);
/* By the keys of the workloads' pods. The caller releases the map. */
struct map usage_claim_pods(const struct usage_query *query, struct arena *arena);
