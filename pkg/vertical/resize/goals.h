/* What is wanted for the pods of one VPA: its recommendation, with the evidence behind it and what scalers hold. */
#pragma once
#include "vertical/resize/snapshot.h"

/* Our recommender's latest where that counts, and else the status's. */
recommendations goals_recommended(const struct resize_snapshot *snapshot, const struct vpa *vpa, struct arena *arena);
/* One for each of the pod's containers. */
struct size_goal *goals_for_pod(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                const struct resize_workload *workload, const struct pod *pod, struct arena *arena);

/* What scales a workload by the utilisation of a request. */
struct replica_scalers {
    hpa_list hpas;
    const struct scale_policy *policy; /* One on CPU or memory that has no HPA just now, or NULL. */
};
struct replica_scalers goals_find_scalers(struct resize_snapshot *snapshot, const struct workload *workload,
                                          struct arena *arena);
/* Marks what they measure as held, and gives advice on it. */
text_list goals_hold_for_scalers(const struct replica_scalers *scalers, const struct pod *pod, struct size_goal *goals,
                                 struct arena *arena);
