/* Which nodes a pod may use, whatever else runs on them: selectors, required node affinity, taints and tolerations.
 * Matching is pure; what is decoded lives in the arena. Absent text is "". */
#pragma once
#include "kube/selector.h"

struct taint {
    const char *key, *value, *effect;
};
typedef VEC(struct taint) taint_list;
/* Of a node's spec.taints, those that keep pods off: NoSchedule and NoExecute. */
taint_list taints_decode(struct arena *arena, const struct json *taints);

struct toleration {
    const char *key, *value, *effect;
    bool any_value;
};

struct node_term {
    struct selector labels, fields;
};
/* A node must match one of the terms. With none, any node will do. */
typedef VEC(struct node_term) node_affinity;
/* From an array of node selector terms. */
node_affinity node_affinity_decode(struct arena *arena, const struct json *terms);
bool node_affinity_matches(const node_affinity *affinity, const char *node_name, const struct labels *labels);

struct placement {
    struct selector node_selector;
    node_affinity affinity;
    VEC(struct toleration) tolerations;
};
struct placement placement_decode(struct arena *arena, const struct json *pod_spec);

bool placement_tolerates(const struct placement *placement, const struct taint *taint);
/* The first one, or NULL. */
const struct taint *placement_untolerated(const struct placement *placement, const taint_list *taints);
/* The node selector and the required node affinity. */
bool placement_selects(const struct placement *placement, const char *node_name, const struct labels *labels);
