/* With no controller, a policy's stored status is only what was last true. This finds out what is true now. */
#pragma once
#include "cli/status/status.h"
#include "horizontal/reconcile.h"

/* Zero is ready for use. It makes no request until the first look. */
struct inspector {
    struct reconciler reconciler;

    struct cache *slices;
};
void inspector_close(struct inspector *inspector);

/* Replaces the status with the present counts and the conditions Ready and Running, in the report's arena. Returns what
 * goes wrong for want of a controller, or NULL. */
const char *inspector_refresh(struct inspector *inspector, const struct status_report *report,
                              struct scale_policy *policy);
