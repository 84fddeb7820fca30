/* The pods that the cluster has to hold at the busiest and at the quietest moment of its history. */
#pragma once
#include "model/savings/fleet.h"
#include "model/savings/replicas.h"

typedef VEC(struct planned_workload) planned_workloads;

struct demand {
    fleet_pod_list busiest, quietest; /* The busiest has every pod that runs now. */
    bool varies;
    /* Where the mean over the history lies between the two, from 0 at the quietest to 1. */
    double busy_share[STAGE_COUNT];
};

/* What one of the workload's pods would request with the advice. */
void demand_advised_requests(const struct planned_workload *workload, const struct pod *pod,
                             const struct resource_list *today, int64_t advised[RESOURCE_COUNT]);
/* Gives the fleet's pods their advised sizes, and the workloads their busiest_replicas. */
struct demand demand_of(struct arena *arena, struct fleet *fleet, const planned_workloads *workloads,
                        const struct replica_facts *facts);
