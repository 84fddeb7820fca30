/* Finds what sets the replicas of a report's workloads, and what bounds them from below. */
#pragma once
#include "base/id_map.h"
#include "model/savings/workload.h"
#include "prometheus/client.h"
#include "vertical/report/report.h"

/* Set the report, and the rest to zero. What cannot be read becomes a warning of the report. */
struct scaler_index {
    struct report *report;

    struct snapshot hpas, policies, budgets;
    bool knows_budgets;
    struct id_map by_workload;
    VEC(struct load_query) queries;
};

void scalers_read(struct scaler_index *scalers);
/* Asks for the past load of each load policy that has a query. `prometheus` may be NULL. */
void scalers_read_loads(struct scaler_index *scalers, struct prometheus *prometheus, struct period period);
void scalers_release(struct scaler_index *scalers);

/* NULL if there is none. */
const struct scaler *scalers_find(const struct scaler_index *scalers, const struct workload_report *workload);
/* The fewest replicas with which pods with these labels can still be evicted; INT32_MAX if that is unknown. */
int64_t scalers_budget_floor(const struct scaler_index *scalers, const char *namespace,
                             const struct labels *pod_labels);
