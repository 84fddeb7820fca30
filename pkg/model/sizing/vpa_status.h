/* The status that a VPA should have, and whether that is worth a write. */
#pragma once
#include "model/sizing/advice.h"

struct vpa_facts {
    struct advice_facts usage;
    const char *unsupported; /* Why the target cannot be used, or NULL. */
    bool has_pods;           /* Some are past Pending. */
};

/* It borrows from the facts and the arena. */
struct vpa_status vpa_status_decide(struct arena *arena, const struct vpa_facts *facts, int64_t wall_time);
/* Bounds that have moved by under 5% have only drifted. */
enum status_change vpa_status_compare(const struct vpa_status *stored, const struct vpa_status *wanted);
/* Whether the change is no more than bounds that close in, as they do at every pass while history is young. Such a
 * write can wait, since wider bounds only make for fewer resizes. */
bool vpa_status_only_narrows(const struct vpa_status *stored, const struct vpa_status *wanted);
