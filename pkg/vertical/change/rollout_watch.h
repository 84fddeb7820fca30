/* Follows one workload's rollout by watching it and its pods, and takes it back if need be. For one thread, which is
 * woken whenever there is news. */
#pragma once
#include "vertical/change/proposal.h"

struct rollout_watch {
    struct kube *kube;
    const struct workload_report *workload;
    struct resource_change change;
    struct rollout_baseline baseline;
    bool is_resumed;    /* An earlier run began it. */
    int64_t generation; /* The one that the change made. */
    int64_t progress, progressed_at;
    struct cache *own, *pods;
    struct map scale_ups; /* The uids of the unschedulable pods for which a node is on its way. */
    struct arena arena;
};

/* For the workload's proposal. Set `generation` once it is written. */
void rollout_watch_prepare(struct rollout_watch *watch, struct kube *kube, const struct workload_report *workload);
/* The same for the last --apply, if that has yet to replace some of the workload's pods. Else it returns false. */
bool rollout_watch_resume(struct rollout_watch *watch, struct kube *kube, const struct workload_report *workload);
/* The first call starts the watches. The verdict's names live until the close. Fails if there is no telling any more.
 */
bool rollout_watch_judge(struct rollout_watch *watch, int64_t timeout, struct rollout_verdict *verdict,
                         struct error *err);
/* Restores the earlier values, unless someone has set others, and has the workload remember the failure. */
bool rollout_watch_undo(struct rollout_watch *watch, struct error *err);
void rollout_watch_close(struct rollout_watch *watch);

/* A StatefulSet never replaces a pod that is not Ready. This deletes those that the undone change left so. */
bool rollout_clear_stuck_pods(struct kube *kube, const struct workload_report *workload, const struct snapshot *pods,
                              int64_t generation, struct error *err);
