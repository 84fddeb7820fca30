#include "controller/crew.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"

#define STOP_PATIENCE (ENGINE_STOP_GRANT + TIME_SECOND / 2)

static void retire(struct crew *crew, size_t index) {
    const struct engine *engine = engine_table[index];
    runner_free(crew->runners[index]);
    crew->runners[index] = NULL;
    if (engine->decode_pod) crew->decoders.details[engine->pod_detail] = NULL;
}

/* Makes the pod cache hold what the engines about to start need. */
static void provide_caches(struct crew *crew, const bool starting[MAX_ENGINES]) {
    struct engine_env *env = &crew->env;
    bool needs_more = false;
    for (size_t i = 0; engine_table[i]; i++) {
        const struct engine *engine = engine_table[i];
        if (!starting[i]) continue;
        if (engine->decode_pod) crew->decoders.details[engine->pod_detail] = engine->decode_pod;
        needs_more |= engine->decode_pod || (engine->needs_all_pods && env->namespace && !crew->has_all_pods);
        crew->has_all_pods |= engine->needs_all_pods;
    }
    struct cache_source pods = {.query = {&kube_pods, crew->has_all_pods ? NULL : env->namespace},
                                .record_size = sizeof(struct pod),
                                .decode = pod_decode,
                                .context = &crew->decoders};
    if (!env->pods) {
        env->caches = caches_open(env->kube, env->once ? CACHES_LIST : CACHES_WATCH);
        env->pods = caches_acquire(env->caches, &pods);
        env->workloads = workloads_open(env->kube, env->namespace, env->once ? WORKLOADS_LIST : WORKLOADS_WATCH);
    } else if (needs_more) {
        cache_reload(env->pods, pods.query.namespace);
    }
}

/* Moves a running engine toward what is wanted of it. */
static void steer(struct crew *crew, size_t index, const struct settings *settings, bool deposed, bool wanted) {
    struct runner *runner = crew->runners[index];
    if (runner_stage(runner) == RUNNER_WORKING && !deposed && wanted) {
        runner_configure(runner, settings);
        return;
    }
    if (runner_stage(runner) == RUNNER_WORKING) log_info("stopping the %s engine", engine_table[index]->name);
    runner_stop(runner, deposed ? ENGINE_DEPOSED : ENGINE_DISABLED);
    runner_let_finish(runner);
    if (runner_stage(runner) == RUNNER_FINISHED) retire(crew, index);
}

void crew_adjust(struct crew *crew, const struct settings *settings, int64_t term) {
    bool starting[MAX_ENGINES] = {0}, any_starting = false;
    for (size_t i = 0; engine_table[i]; i++) {
        bool wanted = term && list_contains(settings->engines, engine_table[i]->name);
        if (crew->runners[i]) steer(crew, i, settings, term != crew->term, wanted);
        starting[i] = wanted && !crew->runners[i];
        any_starting |= starting[i];
    }
    crew->term = term;
    if (!any_starting) return;
    provide_caches(crew, starting);
    for (size_t i = 0; engine_table[i]; i++) {
        if (!starting[i]) continue;
        if (!crew->env.once) log_info("starting the %s engine", engine_table[i]->name);
        crew->runners[i] = runner_start(engine_table[i], &crew->env, settings);
    }
}

bool crew_reached(const struct crew *crew, enum runner_stage stage) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i] && runner_stage(crew->runners[i]) < stage) return false;
    return true;
}

bool crew_failed(const struct crew *crew) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i] && runner_failed(crew->runners[i])) return true;
    return false;
}

void crew_report(const struct crew *crew, struct arena *arena, struct controller_state *state) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i] && (crew->env.once || runner_stage(crew->runners[i]) == RUNNER_WORKING))
            *VEC_PUSH(arena, &state->engines) = runner_report(crew->runners[i], arena);
}

void crew_stop(struct crew *crew) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i]) runner_stop(crew->runners[i], ENGINE_SHUTDOWN);
    task_grant_until(clock_now() + STOP_PATIENCE);
    while (!crew_reached(crew, RUNNER_STOPPED) && task_idle(TIME_NEVER)) continue;
}

void crew_finish(struct crew *crew) {
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i]) runner_let_finish(crew->runners[i]);
    for (size_t i = 0; i < MAX_ENGINES; i++)
        if (crew->runners[i]) retire(crew, i);
    workloads_close(crew->env.workloads);
    caches_close(crew->env.caches);
}
