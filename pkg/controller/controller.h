/* The controller: settings, leadership and engines, from start to shutdown. */
#pragma once
#include "kube/client.h"
#include "settings/settings.h"

struct controller_options {
    const char *version;
    const char *namespace; /* NULL for all */
    const char *configmap;
    bool configmap_given; /* then it must be readable */
    const assignments *flags;
    bool once, verbose;
    enum dry_run dry_run;
    /* The client for the Lease and the published state. NULL in a plain dry run, which has neither. */
    struct kube *home_kube;
};

/* Runs on the main thread until SIGTERM or SIGINT, or for one pass of each engine. */
bool controller_run(struct kube *kube, const struct controller_options *options, struct error *err);
