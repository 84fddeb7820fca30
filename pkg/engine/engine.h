/* What the controller gives an engine, and what it asks of one. Each engine runs in a task of its own, and only on the
 * leader. */
#pragma once
#include "engine/caches.h"
#include "engine/events.h"
#include "engine/workloads.h"
#include "settings/settings.h"

/* The environment outlives the engine. */
struct engine_env {
    struct kube *kube; /* in a dry run it logs writes and does not make them */
    struct caches *caches;
    struct cache *pods; /* of struct pod */
    struct workloads *workloads;
    struct events *events;
    const char *namespace; /* given with -n, or NULL for all */
    const char *configmap; /* for controller_state_read */
    const char *identity;  /* of this process, unique among replicas */
    /* From POD_NAMESPACE, POD_NAME, POD_IP and NODE_NAME, which `install` sets; else "". */
    const char *pod_namespace, *pod_name, *pod_ip, *node_name;
    bool once; /* a single pass: the caches do not watch; start nothing that needs us to stay */
    enum dry_run dry_run;
};

struct pass {
    const struct settings *settings; /* valid for this pass; settings_retain them to keep them longer */
    bool settings_changed;           /* since the previous pass; true for the first */
    /* Set by the engine. */
    int64_t next;         /* the clock_now() of the next pass; TIME_NEVER, as it starts, waits for a task_wake */
    int64_t not_before;   /* a task_wake before this time waits for it, so that a burst of changes costs one pass */
    char summary[160];    /* for `status`: "200 VPAs, 1000 pods". Left empty, the previous one stands */
    struct error problem; /* what needs attention though the pass worked; `status --check` reports it */
    /* Text that a successor and `status` can read with controller_state_memory. It is stored whenever it changes, so
     * keep it small and steady. NULL keeps the previous one. It must stay valid after the pass returns. */
    const char *memory;
};

enum engine_stop {
    ENGINE_SHUTDOWN, /* SIGTERM, or the end of --once: a successor is expected */
    ENGINE_DISABLED, /* taken out of `engines`: leave nothing behind that needs the engine */
    ENGINE_DEPOSED,  /* the Lease is lost: writes fail already */
};

/* An RBAC rule, in comma-separated lists. A table ends with {0}. */
struct permission {
    const char *groups, *resources, *verbs;
    const char *names; /* NULL for any */
};

struct engine {
    const char *name;

    /* These are called on the engine's task, so task_current() in `start` is the one to wake. */

    /* Returns the state that the other functions receive. On NULL it is tried again after a while. */
    void *(*start)(const struct engine_env *env, const struct settings *settings, struct error *err);
    /* Called at once, at pass->next, after each task_wake and after each change of settings. A failure is logged once
     * while it lasts and shown by `status`; set pass->next in that case too. A stop interrupts every wait in it. */
    bool (*pass)(void *state, struct pass *pass, struct error *err);
    /* Saves state and undoes marks. The Lease is still held; waits give up after ENGINE_STOP_GRANT. May be NULL. */
    void (*stop)(void *state, enum engine_stop why);
    /* Frees the state, after the Lease is released. Waits give up after the setting shutdown-grace-period. */
    void (*finish)(void *state);

    /* For `install --remove`, once the controller is gone and with the user's credentials: undoes whatever the engine
     * leaves in place for a successor, in one namespace or, given NULL, in all. May be NULL. */
    bool (*uninstall)(struct kube *kube, const char *namespace, struct error *err);

    /* If set, every pod has its result in details[pod_detail] from before `start`. */
    pod_detail_decoder *decode_pod;
    enum pod_detail pod_detail;
    bool needs_all_pods; /* even under -n */

    /* For `install`. Pods and the built-in workloads are readable, and Events writable, for every engine. */
    const struct permission *permissions;
    const char *crds;      /* a JSON List of CustomResourceDefinitions, or NULL; see base/embed.h */
    bool crds_are_foreign; /* another project defines them, so existing ones are left alone */
};
#define ENGINE_STOP_GRANT (2 * TIME_SECOND)

/* Metrics. A step is a named part of a pass, begun at a clock_seconds(); this returns the present one, for the next. */
double engine_step_done(const char *engine, const char *step, double began);
void engine_count_decision(const char *engine, const char *decision);
