/* Our EndpointSlices: one for each policy and address family, leading a Service to this process. */
#pragma once
#include "wake/service.h"

#define SLICE_MANAGER "kubectl-autoscale.dev"
extern const struct kube_resource kube_endpoint_slices;

/* As read from the API, or as wanted; of a wanted one's `meta`, only the namespace and the name are set. */
struct slice {
    struct record meta;
    const char *service, *service_uid;
    const char *policy;
    struct target_ref target; /* to bring up if the policy vanishes while no controller runs */
    const char *address;      /* "" unless it has exactly one endpoint, which is ready */
    const char *node;
    struct named_port *ports;
    size_t port_count;
};

struct cache_source slice_source(const char *namespace);
const char *slice_name(struct arena *arena, const char *service, const char *policy, enum ip_family family);
bool slice_equal(const struct slice *a, const struct slice *b);
/* 0 if the slice, which may be NULL, has no port of that name. */
int slice_port(const struct slice *slice, const char *name);

/* Creates or corrects it, and tells the cache. */
bool slice_apply(struct kube *kube, struct cache *slices, const struct slice *slice, struct error *err);
bool slice_delete(struct kube *kube, const struct slice *slice, struct error *err);
/* Whether another slice of the same Service and family lists a ready endpoint. kube-proxy sees changes in order, so
 * once it does, ours can go without a moment in which the Service leads nowhere. False if that cannot be told. */
bool slice_is_superseded(struct kube *kube, const struct slice *slice);
