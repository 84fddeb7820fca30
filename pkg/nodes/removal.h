/* Removing nodes, a step at a time: mark the node, drain it, mark its machine, shrink its group.
 *
 * No step relies on what an earlier one saw. Each reads the node, its pods and its group afresh, and writes under a
 * precondition. The group shrinks only while it has exactly as many machines as its size, and ours alone is marked; so
 * a repeat after a lost answer finds one machine too many, and does nothing. Whatever goes wrong, and whatever marks a
 * crash left, ends in the same last stage, which sees the removal through if the group has shrunk and else undoes it.
 */
#pragma once
#include "engine/events.h"
#include "model/packing/plan.h"
#include "nodes/provider.h"

enum removal_stage { REMOVAL_MARKING, REMOVAL_DRAINING, REMOVAL_CONCLUDING, REMOVAL_OVER };

struct removal {
    struct arena arena;
    const char *machine_id;
    const char *group_id;        /* NULL for a removal that was taken over */
    const char *node, *node_uid; /* "" for a machine that never had one */
    enum removal_stage stage;
    bool occupied, daemons_evicted, machine_marked;
    uint64_t last_warning;
    bool shrunk;                   /* as far as we know */
    int64_t started, due, drained; /* clock_now() values */
    int waits;                     /* in the last stage */
    const char *failure;           /* why it is being undone, or NULL */
};

struct remover {
    struct kube *kube;
    struct cache *nodes;
    struct provider *provider;
    struct events *events; /* may be NULL */
    struct node_memory *memory;
    struct map removals; /* by machine id */
};

/* Starts the removals that the plan asks for, and takes over the marks that no removal accounts for. */
void remover_begin(struct remover *remover, struct arena *arena, const struct world *world, const struct plan *plan);
/* The node may be NULL. */
void remover_take_over(struct remover *remover, const char *machine_id, const struct node *node);
/* Takes the steps that are due. With no world and plan, which means that the cluster is out of view, it only concludes.
 * Returns the clock_now() at which more is due, or TIME_NEVER. */
int64_t remover_advance(struct remover *remover, const struct settings *settings, const struct world *world,
                        const struct plan *plan);
/* Undoes all that can still be undone. */
void remover_cancel(struct remover *remover, const char *why);
void remover_count(const struct remover *remover, int64_t *removals, int64_t *drains);
/* Whether any removal is short of both shrinking its group and giving up. */
bool remover_is_busy(const struct remover *remover);
void remover_release(struct remover *remover);

/* One step of one removal, in removal_steps.c. */
struct removal_step {
    struct remover *remover;
    struct removal *removal;
    struct arena *arena;
    const struct settings *settings; /* this and the rest are not needed to conclude */
    const struct world *world;
    const struct plan *plan;
};
void removal_take_step(const struct removal_step *step);
void removal_give_up(struct removal *removal, const char *why);
