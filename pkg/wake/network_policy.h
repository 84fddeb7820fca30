/* The compact record of a NetworkPolicy, as far as it says who may connect to a pod. */
#pragma once
#include "kube/cache.h"

/* A TCP port by name, or else a range of numbers. */
struct port_range {
    const char *name;
    int64_t first, last;
};

struct network_policy {
    struct record meta;
    struct selector pods;
    bool opens_all_ports;              /* to every client */
    VEC(struct port_range) open_ports; /* to every client */

    const char *plugin_kind;    /* NULL for Kubernetes' own: see plugin_policy.h */
    struct selector namespaces; /* by their name alone */
};

/* It leaves out the policies that are only about egress. NULL is every namespace. */
struct cache_source network_policy_source(const char *namespace);

/* One of a namespace's policies that keeps some client from this port of a pod with these labels, or NULL. `port` is a
 * Service's targetPort. A name never matches a number, which errs toward isolation. */
const struct network_policy *network_policy_isolating(const struct snapshot *policies, const struct labels *labels,
                                                      const char *port);
