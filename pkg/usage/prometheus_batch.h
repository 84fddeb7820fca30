/* Reads the usage of a batch of pods, in as many requests as the server's limits call for. */
#pragma once
#include "usage/prometheus_scan.h"

struct pod_batch {
    struct past_pod **pods;
    size_t len;
};

/* Hands the series to the reader, and marks the pods of which some could not be read as lost. */
void scan_read_batch(struct history_scan *scan, struct pod_batch batch);
/* For qsort: by namespace, then by name. */
int past_pod_compare(const void *left, const void *right);
