/* Reads containers' past usage from Prometheus: a few requests find the pods, and a few more read each batch. */
#pragma once
#include "kube/record.h"
#include "model/sizing/series.h"
#include "prometheus/query.h"

struct history_reader {
    const struct settings *settings;
    text_list namespaces;             /* At least one. */
    int64_t now;                      /* Unix milliseconds. */
    const struct snapshot *live_pods; /* They tell which cluster is ours. */
    bool isolates_namespaces;         /* No two share a query for usage, and so a partial answer. */
    void *context;
    bool (*wants)(void *context, const char *namespace, const char *pod);
    /* Whether to have the server work out SERIES_BUSY_CPU, which costs it much. */
    bool (*wants_busy_cpu)(void *context, const char *namespace, const char *pod);
    /* The series is valid during the call only. A container's OOM kills come after its usage. */
    void (*take)(void *context, const struct series *series);
    /* What was taken of this pod, or of the whole namespace if `pod` is NULL, is incomplete. */
    void (*lose)(void *context, const char *namespace, const char *pod);
    /* Called whenever the server has answered. */
    void (*progress)(void *context, size_t pods_done, size_t pods);

    /* Results. */
    bool has_containers;  /* Wanted or not. None suggests wrong labels, or a server that does not scrape cAdvisor. */
    struct buf cluster;   /* If it holds others too, the matchers of ours, each after a comma. The caller frees it. */
    struct error failure; /* Why the first pods were lost. */
};

/* It reads all that it can. It fails, before any series is taken, on wrong settings or if it cannot tell the cluster.
 */
bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err);

/* The labels are a JSON object, without the prefix, and valid during the call only. */
typedef void history_label_visitor(void *context, const char *namespace, const char *pod, const struct json *labels);
/* Visits each pod in the result of metric-for-pod-labels once, with its newest labels. Uses the reader's settings,
 * namespaces, time and context. */
bool history_read_pod_labels(struct prometheus *prometheus, const struct history_reader *reader,
                             history_label_visitor *visit, struct error *err);
