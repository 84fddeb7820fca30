/* The provider's state, shared by its two files. */
#pragma once
#include "base/map.h"
#include "kube/discovery.h"
#include "nodes/capi/objects.h"
#include "nodes/capi/provider.h"

struct provider {
    struct kube *kube, *home; /* the management cluster and our own, which may be the same */
    bool watch;
    char *namespace; /* the only one that is watched, or NULL */
    struct cache *caches[CAPI_KIND_COUNT];
    struct snapshot snapshots[CAPI_KIND_COUNT];
    int64_t next_discovery;
    struct map written;   /* the last size that we gave each group, by uid */
    struct map templates; /* the status of infrastructure templates */
};

const struct kube_api *capi_find_api(struct provider *provider, enum capi_kind kind, struct error *err);
struct cache_source capi_source(const struct kube_api *api, enum capi_kind kind, const char *namespace);
/* Remembers a size that we wrote over this state of the object. */
void capi_note_write(struct provider *provider, const struct capi_scalable *object, int64_t size);
