#include "model/pricing/node_kind.h"

static const char *first_label(const struct labels *labels, const char *const *keys) {
    for (; *keys; keys++) {
        const char *value = labels_get(labels, *keys);
        if (!text_empty(value)) return value;
    }
    return "";
}
#define FIRST_LABEL(labels, ...) first_label(labels, (const char *const[]){__VA_ARGS__, NULL})

const char *node_capacity_type(struct str word) {
    static const struct label spellings[] = {{"on-demand", "on-demand"}, {"on_demand", "on-demand"},
                                             {"on demand", "on-demand"}, {"ondemand", "on-demand"},
                                             {"regular", "on-demand"},   {"standard", "on-demand"},
                                             {"spot", "spot"},           {"preemptible", "spot"},
                                             {"reserved", "reserved"},   {"capacity_block", "reserved"}};
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (str_is_nocase(word, spellings[i].key)) return spellings[i].value;
    return NULL;
}

static const char *capacity_type_of(const struct labels *labels) {
    if (text_equal(FIRST_LABEL(labels, "cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible",
                               "node-role.kubernetes.io/spot-worker"),
                   "true"))
        return "spot";
    const char *word = FIRST_LABEL(labels, "karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType",
                                   "kubernetes.azure.com/scalesetpriority", "node-lifecycle");
    return text_or(node_capacity_type(str_of(word)), "on-demand");
}

struct node_kind node_kind_of(const struct labels *labels) {
    return (struct node_kind){
        .instance_type = FIRST_LABEL(labels, "node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"),
        .zone = FIRST_LABEL(labels, "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
        .capacity_type = capacity_type_of(labels)};
}

const char *node_group_name(struct arena *arena, const struct labels *labels) {
    const char *pool =
        FIRST_LABEL(labels, "karpenter.sh/nodepool", "karpenter.sh/provisioner-name", "eks.amazonaws.com/nodegroup",
                    "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool",
                    "agentpool", "kops.k8s.io/instancegroup");
    if (*pool) return pool;
    struct node_kind kind = node_kind_of(labels);
    if (*kind.instance_type && *kind.zone) return arena_printf(arena, "%s/%s", kind.instance_type, kind.zone);
    return text_or(kind.instance_type, text_or(kind.zone, "nodes"));
}
