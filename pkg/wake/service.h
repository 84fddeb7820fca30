/* The compact record of a Service, and whether connections to it can wake a workload. */
#pragma once
#include "engine/workloads.h"

enum ip_family { IPV4, IPV6, FAMILY_COUNT };
/* "IPv4" or "IPv6", as the API spells them. */
const char *family_name(enum ip_family family);
static inline enum ip_family family_of(const char *ip) { return strchr(ip, ':') ? IPV6 : IPV4; }

/* As many as an EndpointSlice may have. */
enum { SERVICE_MAX_PORTS = 100 };

struct service_port {
    const char *name;
    const char *target; /* a number or the name of a container's port */
};

struct service {
    struct record meta;
    struct selector selector;
    struct service_port *ports; /* the TCP ones */
    size_t port_count;
    bool families[FAMILY_COUNT];
    bool has_other_protocols, has_node_ports, is_load_balancer, keeps_external_traffic_local;
    const char *balancer_sign; /* see load_balancer_sign */
    const char *problem;       /* why it cannot wake anything, or NULL */
};

struct cache_source service_source(const char *namespace);
const struct service_port *service_find_port(const struct service *service, const char *name);

typedef VEC(struct labels) label_sets;
/* The labels of the workload's template or, for a custom kind that we cannot read, those of a few of its pods. Fails
 * with ERROR_NOT_FOUND if there is neither. */
bool workload_pod_labels(struct kube *kube, struct arena *arena, const struct workload *target, label_sets *found,
                         struct error *err);

/* These fail with ERROR_INVALID, the reason and the next step. `service` is NULL if there is none called `name`. */
bool service_check(const struct service *service, const char *name, struct error *err);
/* Makes a request if the two selectors alone do not tell. Any other kind of error means that the answer is unknown:
 * ERROR_NOT_FOUND, that there is neither a template nor a pod to judge by. */
bool service_check_selects(struct kube *kube, const struct service *service, const struct workload *target,
                           struct error *err);
/* For `scale`, before it writes a policy: whether the Service exists, selects the target's pods and can be woken. */
bool wake_service_check(struct kube *kube, const char *service, const struct workload *target, struct error *err);
/* For `scale` too: fails with the reason if the controller will keep one pod. What the user may not list is left for
 * the controller to find. */
bool wake_may_sleep(struct kube *kube, const char *service, bool bypasses_network_policy, const struct workload *target,
                    struct error *err);
