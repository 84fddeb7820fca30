#include "nodes/engine.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "engine/published_state.h"
#include "model/packing/resets.h"
#include "nodes/announcer.h"
#include "nodes/decode.h"
#include "nodes/memory_text.h"
#include "nodes/observer.h"
#include "nodes/priorities.h"
#include "nodes/removal.h"
#include "nodes/rivals.h"

/* A single pass waits this long at most for pods that are too new. */
#define LONGEST_SINGLE_WAIT (3 * TIME_SECOND)
#define LEAST_CLOCK_STEP (2 * TIME_SECOND)

struct nodes_state {
    const struct engine_env *env;
    struct observer *observer;
    struct node_memory memory;
    int64_t clock_offset; /* of the wall clock from the monotonic one */
    struct buf memory_text;
    struct remover remover;
    struct announcer announcer;
};

/* Back-off, cool-downs and resets pass from one leader to the next. Timers do not: nobody watched the nodes in between.
 */
static bool inherit_memory(const struct engine_env *env, struct node_memory *memory, struct error *err) {
    struct arena arena = {0};
    struct controller_state predecessor;
    bool ok = controller_state_read(env->kube, &arena, env->configmap, &predecessor, err);
    if (ok) memory_decode(&arena, memory, controller_state_memory(&predecessor, "nodes"));
    memory_drop_timers(memory);
    arena_release(&arena);
    return ok;
}

static void *start(const struct engine_env *env, const struct settings *settings, struct error *err) {
    struct node_memory memory = {0};
    if (!inherit_memory(env, &memory, err)) return NULL;
    struct observer *observer =
        observer_open(env->kube, env->pods, settings, (struct observer_mode){.watch = !env->once}, err);
    if (!observer) {
        memory_release(&memory);
        return NULL;
    }
    struct nodes_state *state = HEAP_NEW(struct nodes_state);
    *state = (struct nodes_state){env, observer, memory, .announcer = {env->events}};
    state->remover =
        (struct remover){env->kube, observer_nodes(observer), observer_provider(observer), env->events, &state->memory};
    return state;
}

/* Without the variables that `install` sets, a pod is still known by its host name. */
static const char *own_node(struct arena *arena, const struct engine_env *env) {
    if (*env->node_name) return env->node_name;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const struct pod *pod =
        cache_get(env->pods, text_or(env->pod_namespace, kube_namespace(env->kube)), text_or(env->pod_name, host));
    const char *node = pod ? arena_text(arena, pod->node) : NULL;
    record_release(pod);
    return node;
}

/* Timers are kept in wall time so that others can read them, but a step of that clock must not run them down. */
static int64_t steady_wall_time(struct nodes_state *state) {
    int64_t now = clock_wall(), offset = now - clock_now(), step = offset - state->clock_offset;
    if (state->clock_offset && llabs(step) > LEAST_CLOCK_STEP) memory_shift(&state->memory, step);
    state->clock_offset = offset;
    return now;
}

static struct plan *make_plan(struct nodes_state *state, struct arena *arena, const struct settings *settings,
                              struct world *world) {
    struct plan_request request = {world, settings, &state->memory, steady_wall_time(state)};
    resets_review(arena, &state->memory, world, request.now);
    remover_count(&state->remover, &request.removals, &request.drains);
    struct plan *plan = plan_make(arena, &request);
    int64_t wait = plan->next_look - request.now;
    if (!state->env->once || wait > LONGEST_SINGLE_WAIT || !task_sleep(wait)) return plan;
    request.now = plan->next_look;
    return plan_make(arena, &request);
}

static bool resize(struct nodes_state *state, const struct settings *settings, const struct plan *plan,
                   const struct group_plan *group, struct error *err) {
    int64_t size = group->group->size + (group->increase ? group->increase : -group->excess);
    if (!provider_resize(observer_provider(state->observer), group->group, size, err)) {
        if (err->kind == ERROR_CONFLICT) return true; /* the next pass plans for the new size */
        if (err->kind == ERROR_FORBIDDEN || err->kind == ERROR_INVALID)
            backoff_fail(&group->memory->backoff, settings, clock_wall());
        return error_wrap(err, "resize group %s to %ld", group->group->name, size);
    }
    group->memory->short_since = 0;
    resets_note_write(&state->memory, group->group->id, size, clock_wall());
    engine_count_decision("nodes", group->increase ? "grow" : "give-back");
    if (group->increase) {
        state->memory.last_add = clock_wall();
        announce_scale_up(&state->announcer, plan, group);
    } else {
        log_info("lowered group %s to %ld, since no machine came for the rest", group->group->name, size);
    }
    return true;
}

static bool act(struct nodes_state *state, struct arena *arena, struct pass *pass, const struct world *world,
                const struct plan *plan, struct error *err) {
    bool ok = true;
    VEC_EACH (group, &plan->groups) {
        struct error failure;
        if (!(group->increase || group->excess) || resize(state, pass->settings, plan, group, &failure)) continue;
        *err = failure;
        ok = false;
    }
    remover_begin(&state->remover, arena, world, plan);
    int64_t due = remover_advance(&state->remover, pass->settings, world, plan);
    /* A single pass has no successor to finish what it began. */
    while (state->env->once && remover_is_busy(&state->remover) && task_sleep(due - clock_now()))
        due = remover_advance(&state->remover, pass->settings, world, plan);
    pass->next = MIN(pass->next, due);
    return ok;
}

static void publish(struct nodes_state *state, struct arena *arena, struct pass *pass, const struct world *world,
                    const struct plan *plan) {
    snprintf(pass->summary, sizeof pass->summary, "%zu group%s, %zu node%s, %zu unschedulable pod%s", plan->groups.len,
             plural((int64_t)plan->groups.len), plan->nodes.len, plural((int64_t)plan->nodes.len), plan->pods.len,
             plural((int64_t)plan->pods.len));
    const char *problem = plan_problem(arena, world, plan, clock_wall());
    if (problem) error_fill(&pass->problem, ERROR_FAILED, "%s; see `status nodes`", problem);
    buf_truncate(&state->memory_text, 0);
    memory_encode(&state->memory, world->leader_node, &state->memory_text);
    pass->memory = buf_text(&state->memory_text);
}

static bool plan_and_act(struct nodes_state *state, struct arena *arena, struct pass *pass, struct error *err) {
    double began = clock_seconds();
    struct world world = {0};
    if (!observer_look(state->observer, arena, pass->settings, clock_wall(), &world, err)) {
        memory_drop_timers(&state->memory);
        pass->next = MIN(pass->next, remover_advance(&state->remover, pass->settings, NULL, NULL));
        return false;
    }
    world.leader_node = own_node(arena, state->env);
    began = engine_step_done("nodes", "observe", began);

    const struct plan *plan = make_plan(state, arena, pass->settings, &world);
    if (plan->next_look != TIME_NEVER)
        pass->next = MIN(pass->next, clock_now() + MAX(plan->next_look - clock_wall(), 0) + 1);
    began = engine_step_done("nodes", "plan", began);

    bool dry_run = state->env->dry_run != DRY_RUN_NONE;
    announce_plan(&state->announcer, &world, plan, dry_run);
    bool ok = dry_run || act(state, arena, pass, &world, plan, err);
    publish(state, arena, pass, &world, plan);
    engine_step_done("nodes", "act", began);
    return plan->halted ? error_set(err, ERROR_FAILED, "not scaling nodes: %s", plan->halted) : ok;
}

static bool run_pass(void *context, struct pass *pass, struct error *err) {
    struct nodes_state *state = context;
    pass->next = clock_now() + pass->settings->scan_interval;
    struct arena arena = {0};
    bool ok = plan_and_act(state, &arena, pass, err);
    observer_look_away(state->observer);
    arena_release(&arena);
    return ok;
}

static void stop(void *context, enum engine_stop why) {
    struct nodes_state *state = context;
    if (why != ENGINE_DEPOSED) remover_cancel(&state->remover, "the engine is stopping");
}

static void finish(void *context) {
    struct nodes_state *state = context;
    remover_release(&state->remover);
    announcer_release(&state->announcer);
    observer_close(state->observer);
    memory_release(&state->memory);
    buf_release(&state->memory_text);
    free(state);
}

static const struct permission permissions[] = {
    {"", "nodes", "get,list,watch,patch"},
    {"", "pods/eviction", "create"},
    {"", "namespaces,persistentvolumeclaims,persistentvolumes", "list,watch"},
    {"", "configmaps", "list,watch", UPSTREAM_STATUS "," PRIORITIES_NAME},
    {"coordination.k8s.io", "leases", "list,watch", UPSTREAM_LEASE "," KARPENTER_LEASE},
    {"policy", "poddisruptionbudgets", "list,watch"},
    {"storage.k8s.io", "storageclasses,csinodes", "list,watch"},
    {"cluster.x-k8s.io", "machines,machinesets,machinedeployments,machinepools", "list,watch,patch"},
    {"cluster.x-k8s.io", "machinesets/scale,machinedeployments/scale,machinepools/scale", "get,patch"},
    {"infrastructure.cluster.x-k8s.io", "*", "get"},
    {0},
};

const struct engine nodes_engine = {
    .name = "nodes",
    .start = start,
    .pass = run_pass,
    .stop = stop,
    .finish = finish,
    .uninstall = nodes_uninstall,
    .decode_pod = pod_facts_decode,
    .pod_detail = POD_DETAIL_NODES,
    .needs_all_pods = true,
    .permissions = permissions,
};
