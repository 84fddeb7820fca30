/* What one pass of the recommender knows: each VPA that we serve, with its workload, pods and history. */
#pragma once
#include "engine/engine.h"
#include "engine/owners.h"
#include "usage/usage.h"
#include "vertical/recommender/history_store.h"

struct served_vpa {
    struct workload_usage usage; /* Its workload is NULL unless the target is usable. */
    struct vpa_history *stored;
    const struct record **held; /* Its place in the pass's snapshot. */
    const char *twin;           /* The name of an earlier one of the served VPAs with the same target, or NULL. */
    const char *unsupported;    /* Why the target is not usable; NULL with no workload if we could not find out. */
};

struct vpa_pass {
    const struct engine_env *env;
    const struct settings *settings;
    int64_t now, wall_time;
    struct steady_clock clock;
    struct arena arena;
    struct snapshot vpas, pods;
    struct owners *owners;
    VEC(struct served_vpa) served; /* In the order of the VPAs' keys. */
    size_t pod_count;
    struct error failure; /* The first thing that went wrong. A pass goes on with what it can still do. */
};

/* Takes both snapshots, resolves each target, and notes which containers are present. */
void vpa_pass_observe(struct vpa_pass *pass, struct cache *vpas, struct history_store *store);
void vpa_pass_release(struct vpa_pass *pass);
void vpa_pass_fail(struct vpa_pass *pass, const struct error *err);
/* NULL if we do not serve that VPA. */
struct served_vpa *vpa_pass_find(const struct vpa_pass *pass, const char *namespace, const char *name);
/* Takes the cache's record of the VPA, if only its status has changed. Without this, a pass that writes every status
 * would hold each VPA twice. Threads may call it for different VPAs. */
void vpa_pass_renew(struct served_vpa *served, struct cache *vpas);
/* Drops expired containers, and what is remembered of pods that are gone. */
void vpa_pass_tidy(const struct vpa_pass *pass);

/* Calls `write` for each index on several threads, and notes the first failure. It gives up early if the server is
 * out of reach or overloaded, or the deadline passes. */
typedef bool vpa_pass_writer(void *context, size_t index, struct arena *arena, struct error *err);
void vpa_pass_write_all(struct vpa_pass *pass, size_t count, int64_t deadline, vpa_pass_writer *write, void *context);
