/* What bounds a workload's size: its VPA's policy, HPAs, LimitRanges, ResourceQuotas and nodes. The records may come
 * from anywhere; engine/constraint_reader.h takes them from the cluster. */
#pragma once
#include "base/map.h"
#include "model/sizing/resources.h"
#include "objects/hpa.h"
#include "objects/node.h"
#include "objects/vpa.h"

enum constraint_kind {
    CONSTRAINT_HPAS,
    CONSTRAINT_LIMIT_RANGES,
    CONSTRAINT_QUOTAS,
    CONSTRAINT_NODES,
    CONSTRAINT_COUNT
};

/* Zero constrains nothing. */
struct constraints {
    struct snapshot records[CONSTRAINT_COUNT]; /* borrowed */
    struct arena arena;
    struct map reserved; /* for each quota, the room that has been given away: see quota_room.h */
};
/* Leaves it zero. */
void constraints_release(struct constraints *constraints);

/* What a recommendation asks for under its policy. `oom_level` is that of the container's worst recent kill, or 0. */
struct size_goal constraints_goal(const struct recommendation *recommendation, const struct container_policy *policy,
                                  int64_t oom_level, const struct settings *settings);

typedef VEC(const struct hpa *) hpa_list;
static inline bool hpa_metric_is_utilization(const struct hpa_metric *metric) {
    return metric->percent > 0 && metric->resource < RESOURCE_COUNT;
}
/* Marks, in each container's goal, the resources that these HPAs target by utilisation, and gives advice on each. */
text_list constraints_hold_for_hpas(const hpa_list *hpas, const struct containers *containers, struct size_goal *goals,
                                    struct arena *arena);
/* The same for a template, whose request also decides the threshold of a pinned HPA. */
text_list constraints_hold_template_for_hpas(const hpa_list *hpas, const struct containers *containers,
                                             struct size_goal *goals, struct arena *arena);
/* Fills in the container's and the pod's ranges. */
void constraints_limit_ranges(const struct constraints *constraints, const char *namespace, struct sizing_facts *facts);
/* Fills in the size of a running pod's node. For a new pod, see node_room.h. */
void constraints_own_node(const struct constraints *constraints, const char *node_name, struct sizing_facts *facts,
                          struct arena *arena);
