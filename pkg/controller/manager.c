#include "controller/manager.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"

#define STOP_PATIENCE (ENGINE_STOP_GRANT + TIME_SECOND / 2)

static void remove_runner(struct manager *manager, size_t index) {
    const struct engine *engine = engine_table[index];
    runner_free(manager->runners[index]);
    manager->runners[index] = NULL;
    if (engine->decode_pod) manager->decoders.details[engine->pod_detail] = NULL;
}

/* Makes the pod cache hold what the engines about to start need. */
static void provide_caches(struct manager *manager, const bool starting[MAX_ENGINES]) {
    struct engine_env *env = &manager->env;
    bool needs_more = false;
    for (size_t i = 0; engine_table[i]; i++) {
        const struct engine *engine = engine_table[i];
        if (!starting[i]) continue;
        if (engine->decode_pod) manager->decoders.details[engine->pod_detail] = engine->decode_pod;
        needs_more |= engine->decode_pod || (engine->needs_all_pods && env->namespace && !manager->has_all_pods);
        manager->has_all_pods |= engine->needs_all_pods;
    }
    struct cache_source pods = pod_source(manager->has_all_pods ? NULL : env->namespace, &manager->decoders);
    if (!env->pods) {
        env->caches = caches_open(env->kube, env->once ? CACHES_LIST : CACHES_WATCH);
        env->pods = caches_acquire(env->caches, &pods);
        env->workloads = workloads_open(env->kube, env->namespace, env->once ? WORKLOADS_LIST : WORKLOADS_WATCH);
    } else if (needs_more) {
        cache_reload(env->pods, pods.query.namespace);
    }
}

/* Moves a running engine toward what is wanted of it. */
static void reconcile_runner(struct manager *manager, size_t index, const struct settings *settings, bool deposed,
                             bool wanted) {
    struct runner *runner = manager->runners[index];
    if (runner_stage(runner) == RUNNER_WORKING && !deposed && wanted) {
        runner_configure(runner, settings);
        return;
    }
    if (runner_stage(runner) == RUNNER_WORKING) log_info("stopping the %s engine", engine_table[index]->name);
    runner_stop(runner, deposed ? ENGINE_DEPOSED : ENGINE_DISABLED);
    runner_let_finish(runner);
    if (runner_stage(runner) == RUNNER_FINISHED) remove_runner(manager, index);
}

void manager_adjust(struct manager *manager, const struct settings *settings, int64_t term) {
    bool starting[MAX_ENGINES] = {0}, any_starting = false;
    for (size_t i = 0; engine_table[i]; i++) {
        bool wanted = term && list_contains(settings->engines, engine_table[i]->name);
        if (manager->runners[i]) reconcile_runner(manager, i, settings, term != manager->term, wanted);
        starting[i] = wanted && !manager->runners[i];
        any_starting |= starting[i];
    }
    manager->term = term;
    if (!any_starting) return;
    provide_caches(manager, starting);
    for (size_t i = 0; engine_table[i]; i++) {
        if (!starting[i]) continue;
        if (!manager->env.once) log_info("starting the %s engine", engine_table[i]->name);
        manager->runners[i] = runner_start(engine_table[i], &manager->env, settings);
    }
}

bool manager_reached(const struct manager *manager, enum runner_stage stage) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i] && runner_stage(manager->runners[i]) < stage) return false;
    return true;
}

bool manager_failed(const struct manager *manager) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i] && runner_failed(manager->runners[i])) return true;
    return false;
}

void manager_report(const struct manager *manager, struct arena *arena, struct controller_state *state) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i] && (manager->env.once || runner_stage(manager->runners[i]) == RUNNER_WORKING))
            *VEC_PUSH(arena, &state->engines) = runner_report(manager->runners[i], arena);
}

void manager_stop(struct manager *manager) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i]) runner_stop(manager->runners[i], ENGINE_SHUTDOWN);
    task_grant_until(clock_now() + STOP_PATIENCE);
    while (!manager_reached(manager, RUNNER_STOPPED) && task_idle(TIME_NEVER)) continue;
}

void manager_finish(struct manager *manager) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i]) runner_let_finish(manager->runners[i]);
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (manager->runners[i]) remove_runner(manager, i);
    workloads_close(manager->env.workloads);
    caches_close(manager->env.caches);
}
