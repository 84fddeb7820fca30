/* Reads containers' past usage from Prometheus: one query finds the pods, and then a few read many pods each. */
#pragma once
#include "model/sizing/aggregate.h"
#include "prometheus/query.h"

enum history_kind {
    HISTORY_CPU = RESOURCE_CPU,       /* millicores: the mean over each step */
    HISTORY_MEMORY = RESOURCE_MEMORY, /* bytes: the peak within each step */
    HISTORY_OOM, /* kills known to kube-state-metrics: the memory limit at the time, or 0 with none */
};

/* All that is known of one kind for one container of one pod, in time order, and never empty. */
struct history_series {
    const char *namespace, *pod, *container;
    enum history_kind kind;
    const struct history_sample *samples;
    size_t count;
    int64_t step; /* a CPU sample counts toward confidence once for each minute of it */
};

/* The texts have the meaning of the settings of the same names. */
struct history_options {
    const char *cpu_metric, *memory_metric, *job;
    const char *namespace_label, *pod_label, *container_label;
    const char *metric_for_pod_labels, *pod_label_prefix, *pod_namespace_label, *pod_name_label;
    int64_t length, resolution;
};
/* Borrows the texts. */
struct history_options history_options_of(const struct settings *settings);

struct history_reader {
    struct history_options options;
    const char *namespace; /* NULL or "" for all */
    int64_t now;           /* Unix milliseconds */
    bool with_oom_kills;
    void *context;
    /* Asked once for each pod that Prometheus knows, before any series is read. NULL wants them all. */
    bool (*wants)(void *context, const char *namespace, const char *pod);
    /* The series is valid during the call only. A container's OOM kills come after its usage. */
    void (*take)(void *context, const struct history_series *series);
    void (*progress)(void *context, size_t pods_done, size_t pods); /* may be NULL */

    /* Results. */
    size_t known_pods; /* wanted or not; 0 suggests wrong labels, or a Prometheus that does not scrape cAdvisor */
    bool partial;      /* the server warned that some of its data was out of reach */
};

/* The resolution, widened if the history would have more steps than Prometheus allows. */
int64_t history_step(const struct history_options *options);
/* After a failure, some series may have been handed over already. */
bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err);

/* The labels are a JSON object, without the prefix, and valid during the call only. */
typedef void history_label_visitor(void *context, const char *namespace, const char *pod, const struct json *labels);
/* Visits each pod in the result of metric-for-pod-labels once, with its newest labels. Uses the reader's options,
 * namespace, time and context. */
bool history_read_pod_labels(struct prometheus *prometheus, const struct history_reader *reader,
                             history_label_visitor *visit, struct error *err);
