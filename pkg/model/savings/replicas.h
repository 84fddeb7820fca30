/* Replays what sets a workload's replicas over its history, and looks for bounds that would have cost less. */
#pragma once
#include "model/savings/workload.h"

/* The moments from `first` up to `end` are those of which there is any history. */
struct moment_range {
    size_t first, end;
};

struct replica_facts {
    struct period period;
    struct moment_range known;
    struct unit_prices prices;
    int64_t min_history;
};

/* Fills in replicas_at, mean_replicas and finding. It needs requests_advised. */
void replicas_replay(struct arena *arena, const struct replica_facts *facts, struct planned_workload *workload);
/* Whether it has used next to no CPU, over a history that is long enough to tell. */
bool replicas_are_idle(const struct planned_workload *workload, int64_t min_history);
