/* Gathers the facts of a plan around a report: usage over time, scalers, the cluster's nodes and pods, and prices. It
 * only reads. What it has to do without becomes a warning of the report. */
#pragma once
#include "engine/engine.h"
#include "model/savings/estimate.h"
#include "savings/scalers.h"
#include "savings/usage_logs.h"

/* Set the first group, and the rest to zero. */
struct savings {
    struct report *report;
    const char *prometheus_address; /* NULL looks for one in the cluster. */
    struct price_list prices;       /* From a file, or zero. */
    struct cost_key cost_key;
    double max_utilization;

    /* Results. */
    const struct savings_estimate *estimate;
    const char *prometheus_shown; /* The address that was given, without credentials; or NULL. */

    struct usage_logs logs;
    struct scaler_index scalers;
    struct engine_env env;
    struct node_watches *watches;
    struct cluster_snapshot snapshot;
};

/* Call it before the report reads pods, so that one list of them serves both. */
void savings_prepare(struct savings *savings);
/* Call it when the report has its workloads, and before it reads usage. */
void savings_begin(struct savings *savings);
/* Call it when the report has its proposals. */
bool savings_finish(struct savings *savings, struct error *err);
/* Before the report is closed. */
void savings_close(struct savings *savings);
