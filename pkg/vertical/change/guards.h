/* The objects around a workload that bound its size: HPAs, LimitRanges, ResourceQuotas and nodes. */
#pragma once
#include "base/map.h"
#include "model/sizing/estimate.h"
#include "model/sizing/resources.h"
#include "objects/placement.h"
#include "objects/workload.h"

struct kube;

enum guard_kind { GUARD_HPAS, GUARD_RANGES, GUARD_QUOTAS, GUARD_NODES, GUARD_COUNT };

struct guards {
    struct cache *caches[GUARD_COUNT];
    struct snapshot seen[GUARD_COUNT];
    bool nodes_are_hidden;
    struct arena arena;
    struct map promised; /* for each quota, the room given away since guards_refresh */
};

/* Starts reading one kind in the background, in a namespace or (NULL) all. Kinds not opened count as having no objects.
 */
void guards_open(struct guards *guards, enum guard_kind kind, struct kube *kube, const char *namespace, bool watch);
/* Takes the present state. It fails if any of it is unknown, but for nodes that we may not read. */
bool guards_refresh(struct guards *guards, struct error *err);
void guards_close(struct guards *guards);

/* Sets the targets, and what the policy says. */
struct size_goal size_goal_for(const struct recommendation *recommendation, const struct container_policy *policy);

/* Marks the resources that an HPA targets by utilisation, and gives advice on each. One wish for each container. */
text_list guards_hold_for_hpas(const struct guards *guards, const struct workload *workload,
                               const struct containers *containers, struct size_goal *goals, struct arena *arena);
/* Fills in the container's and the pod's ranges. */
void guards_ranges(const struct guards *guards, const char *namespace, struct sizing_facts *facts);
/* Fills in the sizes of the nodes that such a pod may use. One that must run on them all gets the least of each. */
void guards_nodes(const struct guards *guards, const struct placement *placement, bool on_all,
                  struct sizing_facts *facts, struct arena *arena);

/* The same for a pod that runs already. */
void guards_own_node(const struct guards *guards, const char *node_name, struct sizing_facts *facts);

/* A number of like pods, which replace some that the quotas count already. */
struct quota_claim {
    const char *namespace;
    const struct pod_extras *extras;
    int64_t pods, surge; /* at least one pod; the surge needs room too, but gives it back */
    struct sizes held;   /* by all the pods to be replaced, with their overhead */
};
/* Adds one pod to what is held. */
void quota_claim_hold(struct quota_claim *claim, const struct containers *containers);
/* What one such pod takes of a quota. */
struct sizes quota_claim_each(const struct quota_claim *claim, const struct containers *containers);
/* The most that each of the pods may take. */
struct sizes guards_quota_ceiling(const struct guards *guards, const struct quota_claim *claim);
/* Sets aside the growth of such pods, so that the next claim cannot have the same room. */
void guards_promise(struct guards *guards, const struct quota_claim *claim, const struct containers *containers);

/* A workload whose pods are about to be replaced. */
struct rollout {
    const char *name;
    struct quota_claim claim;
    struct sizes each; /* of the new pods */
};
typedef VEC(struct rollout) rollout_list;
/* A warning for each quota that would refuse pods if these began together. */
text_list guards_judge_rollouts(const struct guards *guards, const rollout_list *rollouts, struct arena *arena);
