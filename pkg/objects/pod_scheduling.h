/* What the scheduler and a drain need to know of a pod. Text is never NULL unless a comment says so. An `id` is a hash
 * of a value's content, so pods with equal ids can share work. */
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

struct spread_constraint {
    struct pod_term term;
    int64_t max_skew, min_domains;
    bool honours_affinity, honours_taints;
};

/* The constraints that most pods lack. */
struct pod_rules {
    VEC(struct host_port) ports;
    pod_terms affinity, anti_affinity;
    VEC(struct spread_constraint) spreads;
    text_list claims;
};

enum pod_stage {
    POD_STAGE_BOUND,
    POD_STAGE_NEW, /* the scheduler has not tried it yet */
    POD_STAGE_UNSCHEDULABLE,
    POD_STAGE_INERT, /* finished, gated, or deleted before it had a node */
};

enum annotated { ANNOTATED_UNSET, ANNOTATED_TRUE, ANNOTATED_FALSE };

struct pod_scheduling {
    const char *nominated_node;
    int64_t priority, scale_up_delay, grace;
    enum pod_stage stage;
    enum annotated safe_to_evict, evict_daemon;
    bool mirror, daemon;
    bool starting, unready;   /* its phase is Pending; it is Running, but not Ready */
    const char *refusal;      /* the scheduler's words for a pod that is unschedulable, else NULL */
    const char *local_volume; /* one whose data an eviction would lose, or NULL */

    struct resource_list requests; /* effective */
    struct placement placement;
    const struct pod_rules *rules;
    const char *unknown; /* a constraint that the fit check does not model, or NULL */
    uint64_t placement_id;
    uint64_t ports_id;
    uint64_t size_id;  /* of the requests and the host ports */
    uint64_t peers_id; /* of the namespace, the labels and the rules about other pods */
};

struct known_pod {
    const struct record *meta;
    const struct pod_scheduling *facts;
    const char *node; /* the one that it is bound to; else "" or NULL */
};
typedef VEC(struct known_pod) known_pods;

/* A pod_detail_decoder, which gives a struct pod_scheduling. */
const void *pod_scheduling_decode(struct arena *arena, const struct json *pod);
/* Gives the struct known_pod that a DaemonSet would run on a new node, under the set's name and uid, or NULL. */
const void *daemon_pod_decode(struct arena *arena, const struct json *daemon_set);
/* Folds a JSON value into an id. */
uint64_t id_mix_json(uint64_t id, const struct json *value);
