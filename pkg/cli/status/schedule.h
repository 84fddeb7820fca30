/* What `status` says of a policy's schedules and override. */
#pragma once
#include "cli/status/status.h"
#include "objects/scale_policy.h"

/* Adds the windows in force and the next change to the item's summary, details and JSON. */
void status_add_schedule(const struct status_report *report, const struct scale_policy *policy,
                         struct status_item *item);
