/* Follows the controller's ConfigMap, and tells of what becomes of each edit. For the controller's own task, which is
 * woken when there is something to take in. */
#pragma once
#include "base/once.h"
#include "controller/config.h"
#include "engine/events.h"
#include "kube/cache.h"

struct reload {
    struct config config;
    struct controller_home home;
    struct cache *cache;
    struct once logged, rejection_event;
    bool verbose; /* -v overrides log-level */
    struct kube *kube;
};

struct reload_options {
    const char *configmap;
    bool must_be_readable; /* else a ConfigMap that we may not read counts as absent */
    bool watch, verbose;
    const assignments *flags;
};

/* Reads the ConfigMap, or the last good settings if that is bad or gone. The arena must outlive it. */
bool reload_open(struct reload *reload, struct kube *kube, struct arena *arena, const struct reload_options *options,
                 struct error *err);
/* Takes in the ConfigMap's present state. Only the leader passes `events`. Returns false while that is unknown. */
bool reload_step(struct reload *reload, struct events *events);
void reload_close(struct reload *reload);
