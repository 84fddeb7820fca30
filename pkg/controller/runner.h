/* One engine in a task of its own. The task that starts a runner owns it, and is woken when its stage or its error
 * changes. */
#pragma once
#include "engine/engine.h"
#include "engine/published_state.h"

enum runner_stage {
    RUNNER_WORKING,
    RUNNER_STOPPING,
    RUNNER_STOPPED, /* its state is saved, and it waits for runner_let_finish */
    RUNNER_FINISHED,
};

struct runner;
struct runner *runner_start(const struct engine *engine, const struct engine_env *env, const struct settings *settings);
/* The engine sees them at its next pass, which starts as soon as it can. */
void runner_configure(struct runner *runner, const struct settings *settings);
/* Neither waits. Only the first reason counts. */
void runner_stop(struct runner *runner, enum engine_stop why);
void runner_let_finish(struct runner *runner);
/* Waits for the end of a runner that may finish. */
void runner_free(struct runner *runner);

enum runner_stage runner_stage(const struct runner *runner);
/* The texts are copied into the arena. */
struct engine_state runner_report(struct runner *runner, struct arena *arena);
/* Whether the last pass failed for any reason but an API that the cluster lacks. */
bool runner_failed(struct runner *runner);

/* The longest that a pass under way has gone without a heartbeat, with its engine's name; 0 if none. Any thread may
 * call it. */
int64_t runners_longest_pass(const char **engine_name);
