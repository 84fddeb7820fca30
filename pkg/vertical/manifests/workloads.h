/* Fills a report with the workloads of manifests, in place of the cluster's. */
#pragma once
#include "vertical/manifests/manifests.h"
#include "vertical/report/report.h"

struct manifest_choice {
    bool (*wants)(void *context, const struct manifest_workload *workload);
    void *context;
    bool has_names; /* The user named them one by one. */
};

/* Templates come from the files. If the report has a cluster, that adds each workload's pods, replicas and kills. */
bool manifests_fill_report(struct manifests *manifests, const struct manifest_choice *choice, struct report *report,
                           struct error *err);
