/* Applies and removes the manifests. */
#pragma once
#include "controller/manifests.h"

/* For requests that printing can do without. */
#define INSTALL_GLANCE_TIMEOUT (2 * TIME_SECOND)

/* Told of each object in turn: "created", "configured", "unchanged", "left alone" or "deleted". */
typedef void install_reporter(void *context, const struct manifest *manifest, const char *outcome);

struct installer {
    struct kube *kube;
    struct arena *arena;
    enum dry_run dry_run;
    install_reporter *report;
    void *context;
};

/* Returns once the CRDs can be used. */
bool install_apply(const struct installer *installer, const manifests *list, struct error *err);
/* Whether the object exists and another's hand made it. An unreachable server counts as no. */
bool install_would_displace(const struct installer *installer, const struct manifest *manifest);
/* Stops the controller, waits for its pods to end, lets each engine undo what it left, and deletes the rest. */
bool install_remove(const struct installer *installer, const struct installation *installation, int64_t timeout,
                    struct error *err);
/* Before a change to or from read-only: stops the controller while it still has its permissions, and lets each engine
 * undo what a read-only successor could not. Otherwise it does nothing. */
bool install_change_mode(const struct installer *installer, const struct installation *installation, int64_t timeout,
                         struct error *err);
