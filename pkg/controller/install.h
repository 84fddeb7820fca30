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
    int64_t timeout; /* For the pods of a stopped controller to end. */
    install_reporter *report;
    void *context;
};

/* Installs or upgrades, and returns once the CRDs can be used. If the new controller could not carry on from the one
 * that is there, that one is stopped first, as by install_stop. Roles that it no longer needs are deleted. */
bool install_apply(const struct installer *installer, const struct installation *installation, struct error *err);
/* Whether the object exists and another's hand made it. An unreachable server counts as no. */
bool install_would_displace(const struct installer *installer, const struct manifest *manifest);
/* Deletes the Deployment, waits for its pods to end, and lets these engines undo what they left; NULL means all. */
bool install_stop(const struct installer *installer, const struct installation *installation, const char *engines,
                  struct error *err);
/* Stops the controller, and deletes all that only it used. */
bool install_remove(const struct installer *installer, const struct installation *installation, struct error *err);
