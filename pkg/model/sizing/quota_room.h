/* The room in ResourceQuotas: how workloads share it, and whether rollouts fit it. */
#pragma once
#include "model/sizing/constraints.h"

/* A number of like pods, which replace some that the quotas count already. */
struct quota_claim {
    const char *namespace;
    const struct pod_extras *extras;
    int64_t pods, surge; /* at least one pod; the surge needs room too, but gives it back */
    struct sizes held;   /* by all the pods to be replaced, with their overhead */
};
/* Adds one pod to what is held. */
void quota_claim_hold(struct quota_claim *claim, const struct containers *containers);
/* The most that each of the pods may take. */
struct sizes quota_room_ceiling(const struct constraints *constraints, const struct quota_claim *claim);
/* Sets aside the growth of such pods, so that the next claim cannot have the same room. */
void quota_room_reserve(struct constraints *constraints, const struct quota_claim *claim,
                        const struct containers *containers);

/* A workload whose pods are about to be replaced. */
struct rollout {
    const char *name;
    struct quota_claim claim;
    struct sizes each; /* of the new pods */
};
typedef VEC(struct rollout) rollout_list;
/* Whether the last of them can have what it needs beside the others. One that has ended is listed with no surge. */
bool quota_room_takes_all(const struct constraints *constraints, const rollout_list *rollouts);
/* A warning for each quota that would refuse pods if these began together or, with `take_turns`, even one by one. */
text_list quota_room_check_rollouts(const struct constraints *constraints, const rollout_list *rollouts,
                                    bool take_turns, struct arena *arena);
