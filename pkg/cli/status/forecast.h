/* The last day of the VPAs that follow it, drawn in `status`. */
#pragma once
#include "cli/status/status.h"
#include "usage/usage.h"

/* Adds a chart of use against request for each container, from the checkpoints. If those cannot be read there is none.
 */
void status_draw_forecasts(struct status_report *report, const workload_usage_list *followers);
