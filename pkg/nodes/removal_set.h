/* The removals in progress: starting them as a plan asks, taking over interrupted ones, and pacing their steps. */
#pragma once
#include "nodes/removal.h"

/* Starts the removals that the plan asks for, and takes over the marks that no removal accounts for. */
void removal_set_begin(struct removal_set *removals, struct arena *arena, const struct cluster_snapshot *snapshot,
                       const struct packing_plan *plan);
/* The node may be NULL. */
void removal_set_take_over(struct removal_set *removals, const char *machine_id, const struct node *node);
/* Takes the steps that are due. With no snapshot and plan, as when a watch has failed, it only concludes.
 * Returns the clock_now() at which more is due, or TIME_NEVER. */
int64_t removal_set_advance(struct removal_set *removals, const struct settings *settings,
                            const struct cluster_snapshot *snapshot, const struct packing_plan *plan);
/* Undoes all that can still be undone. */
void removal_set_cancel(struct removal_set *removals, const char *why);
void removal_set_count(const struct removal_set *removals, int64_t *active, int64_t *drains);
/* Whether any removal is short of both shrinking its group and giving up. */
bool removal_set_is_busy(const struct removal_set *removals);
void removal_set_release(struct removal_set *removals);
