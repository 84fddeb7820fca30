/* The signs of a cloud load balancer that targets pods. It skips an endpoint that is not a pod of the Service, so its
 * requests never reach the relay. */
#pragma once
#include "kube/cache.h"

/* The annotation or field of this Service that shows such a load balancer, or NULL. The text is static. */
const char *load_balancer_sign(const struct json *service);

/* An Ingress of AWS's or Azure's controller. GKE marks the Service instead. */
struct ingress {
    struct record meta;
    bool targets_pods; /* Otherwise it does so only for a Service that has no node ports. */
    text_list services;
};
/* It leaves out every other Ingress. NULL is every namespace. */
struct cache_source ingress_source(const char *namespace);
/* One of a namespace's Ingresses whose load balancer targets the pods of this Service, or NULL. */
const struct ingress *ingress_targeting_pods(const struct snapshot *ingresses, const char *service,
                                             bool has_node_ports);
