/* The engines that are running, and the caches that they share. For the controller's own task. */
#pragma once
#include "controller/engines.h"
#include "controller/runner.h"

/* Fill `env` but for its caches, and leave the rest zero. */
struct manager {
    struct engine_env env;
    struct runner *runners[MAX_ENGINES]; /* in the order of the engine table */
    int64_t term;                        /* in which they were started */
    struct pod_decoders decoders;
    bool has_all_pods;
};

/* Starts and stops engines to suit the settings, and never waits. `term` tells one term as leader from the next, and
 * is 0 while we are not the leader. */
void manager_adjust(struct manager *manager, const struct settings *settings, int64_t term);
/* Whether every engine has reached this stage. */
bool manager_reached(const struct manager *manager, enum runner_stage stage);
bool manager_failed(const struct manager *manager);
void manager_report(const struct manager *manager, struct arena *arena, struct controller_state *state);

/* Shutting down: the Lease is released between these two. The first waits a bounded time for state to be saved. */
void manager_stop(struct manager *manager);
void manager_finish(struct manager *manager);
