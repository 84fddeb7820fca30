/* The status that a VPA should have, and whether that is worth a write. Pure. */
#pragma once
#include "objects/vpa.h"
#include "vertical/recommender/ledger.h"

struct vpa_facts {
    const struct vpa *vpa;
    const struct vpa_history *history;
    const char *unsupported; /* why the target cannot be used, or NULL */
    bool has_pods;           /* that are past Pending */
};

/* It borrows from the facts and the arena. */
struct vpa_status vpa_status_decide(struct arena *arena, const struct vpa_facts *facts, const struct settings *settings,
                                    int64_t wall_time);

/* Bounds that have moved by under 5% have only drifted. */
enum status_change vpa_status_compare(const struct vpa_status *stored, const struct vpa_status *wanted);
