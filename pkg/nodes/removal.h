/* Removing one node, a step at a time: mark the node, drain it, mark its machine, shrink its group.
 *
 * No step relies on what an earlier one saw. Each reads the node, its pods and its group afresh, and writes under a
 * precondition. The group shrinks only while it has exactly as many machines as its size, and ours alone is marked; so
 * a repeat after a lost answer finds one machine too many, and does nothing. Whatever goes wrong, and whatever marks a
 * crash left, ends in the same last stage, which sees the removal through if the group has shrunk and else undoes it.
 */
#pragma once
#include "base/once.h"
#include "engine/events.h"
#include "model/packing/plan.h"
#include "nodes/capi/provider.h"

enum removal_stage { REMOVAL_MARKING, REMOVAL_DRAINING, REMOVAL_CONCLUDING, REMOVAL_OVER };

struct node_removal {
    struct arena arena;
    const char *machine_id;
    const char *group_id;        /* NULL for a removal that was taken over */
    const char *node, *node_uid; /* "" for a machine that never had one */
    enum removal_stage stage;
    bool occupied, daemons_evicted, machine_marked;
    struct once warning;
    bool shrunk;                   /* whether its group is known to have shrunk */
    int64_t started, due, drained; /* clock_now() values */
    int waits;                     /* attempts to conclude */
    const char *failure;           /* why it is being undone, or NULL */
};

struct removal_set {
    struct kube *kube;
    struct cache *nodes;
    struct provider *provider;
    struct events *events; /* may be NULL */
    struct node_timers *timers;
    struct map by_machine;
};

struct removal_step {
    struct removal_set *removals;
    struct node_removal *removal;
    struct arena *arena;
    const struct settings *settings; /* this and the rest are not needed to conclude */
    const struct cluster_snapshot *snapshot;
    const struct packing_plan *plan;
};
void removal_take_step(const struct removal_step *step);
void removal_give_up(struct node_removal *removal, const char *why);
