/* Tells of what a plan found, in events, logs and metrics: once for each finding, however long it lasts. */
#pragma once
#include "engine/events.h"
#include "model/packing/plan.h"

struct announcer {
    struct events *events;
    /* What the previous pass said, and what this one has said so far. */
    struct arena arenas[2];
    struct id_map said[2];
    int current;
};

void announce_plan(struct announcer *announcer, const struct world *world, const struct plan *plan, bool dry_run);
void announce_scale_up(struct announcer *announcer, const struct plan *plan, const struct group_plan *group);
void announcer_release(struct announcer *announcer);
