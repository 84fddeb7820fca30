/* What the scheduler and a drain need to know of a pod or a node. Text is never NULL unless a comment says so.
 * An `id` is a hash of a value's content: equal ids stand for equal values, so work can be shared. */
#pragma once
#include "objects/node.h"

struct host_port {
    const char *address; /* "" for every address */
    const char *protocol;
    int64_t port;
};

/* The pods that an affinity term or a spread constraint counts, and the node label that divides them into domains. */
struct pod_term {
    struct selector pods;
    text_list namespaces;
    struct selector *namespace_selector; /* may be NULL */
    const char *topology_key;
    uint64_t id;
};
typedef VEC(struct pod_term) pod_terms;

struct spread {
    struct pod_term term;
    int64_t max_skew, min_domains;
    bool honours_affinity, honours_taints;
};

/* The constraints that most pods lack. */
struct pod_rules {
    VEC(struct host_port) ports;
    pod_terms affinity, anti_affinity;
    VEC(struct spread) spreads;
    text_list claims;
};

enum pod_stage {
    POD_BOUND,
    POD_NEW, /* the scheduler has not tried it yet */
    POD_UNSCHEDULABLE,
    POD_INERT, /* finished, gated, or deleted before it had a node */
};

enum choice { CHOICE_UNSET, CHOICE_YES, CHOICE_NO };

struct pod_facts {
    const char *nominated_node;
    int64_t priority, scale_up_delay, grace;
    enum pod_stage stage;
    enum choice safe_to_evict, evict_daemon;
    bool mirror, daemon;
    const char *local_volume; /* one whose data an eviction would lose, or NULL */

    struct resource_list requests; /* effective */
    struct placement placement;
    const struct pod_rules *rules;
    const char *unknown; /* a constraint that the fit check does not model, or NULL */
    uint64_t targets_id; /* of the placement, but for its node name */
    uint64_t ports_id;
    uint64_t size_id;  /* of the requests and the host ports */
    uint64_t peers_id; /* of the namespace, the labels and the rules about other pods */
};

struct known_pod {
    const struct record *meta;
    const struct pod_facts *facts;
};

bool host_ports_clash(const struct host_port *a, const struct host_port *b);
