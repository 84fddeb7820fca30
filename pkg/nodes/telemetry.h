/* Reports what a plan found, in events, logs and metrics: once for each finding, however long it lasts. */
#pragma once
#include "base/once.h"
#include "engine/events.h"
#include "model/packing/plan.h"

struct node_telemetry {
    struct events *events;
    struct once_set reported;
};

void telemetry_report_plan(struct node_telemetry *telemetry, const struct cluster_snapshot *snapshot,
                           const struct packing_plan *plan, bool dry_run);
void telemetry_report_scale_up(struct node_telemetry *telemetry, const struct packing_plan *plan,
                               const struct group_plan *group);
