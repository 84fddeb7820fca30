/* Reads containers' past usage from Prometheus: one query finds the pods, and then a few read many pods each. */
#pragma once
#include "model/sizing/series.h"
#include "prometheus/query.h"

struct history_reader {
    const struct settings *settings;
    const char *namespace; /* NULL or "" for all */
    int64_t now;           /* Unix milliseconds */
    void *context;
    /* Asked once for each pod that Prometheus knows, before any series is read. NULL wants them all. */
    bool (*wants)(void *context, const char *namespace, const char *pod);
    /* The series is valid during the call only. A container's OOM kills come after its usage. */
    void (*take)(void *context, const struct series *series);
    void (*progress)(void *context, size_t pods_done, size_t pods); /* may be NULL */

    /* Results. */
    size_t known_pods; /* wanted or not; 0 suggests wrong labels, or a Prometheus that does not scrape cAdvisor */
    bool partial;      /* the server warned that some of its data was out of reach */
};

/* The resolution, widened if the history would have more steps than Prometheus allows. */
int64_t history_step(const struct settings *settings);
/* After a failure, some series may have been handed over already. */
bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err);

/* The labels are a JSON object, without the prefix, and valid during the call only. */
typedef void history_label_visitor(void *context, const char *namespace, const char *pod, const struct json *labels);
/* Visits each pod in the result of metric-for-pod-labels once, with its newest labels. Uses the reader's settings,
 * namespace, time and context. */
bool history_read_pod_labels(struct prometheus *prometheus, const struct history_reader *reader,
                             history_label_visitor *visit, struct error *err);
