#include "nodes/engine.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "engine/published_state.h"
#include "engine/steady_clock.h"
#include "model/packing/size_resets.h"
#include "nodes/priority_expander.h"
#include "nodes/removal_set.h"
#include "nodes/telemetry.h"
#include "nodes/timers_json.h"
#include "nodes/watches.h"

/* A single pass waits this long at most for pods that are too new. */
#define LONGEST_SINGLE_WAIT (3 * TIME_SECOND)

struct nodes_state {
    const struct engine_env *env;
    struct node_watches *watches;
    struct node_timers timers;
    struct steady_clock clock;
    struct buf timers_json;
    struct removal_set removals;
    struct node_telemetry telemetry;
};

/* Back-off, cool-downs and resets pass from one leader to the next. The time that a node has been unneeded does not,
 * since nobody watched it in between. */
static bool inherit_timers(const struct engine_env *env, struct node_timers *timers, struct error *err) {
    struct arena arena = {0};
    struct controller_state predecessor;
    bool ok = controller_state_read(env->kube, &arena, env->configmap, &predecessor, err);
    if (ok) timers_decode(&arena, timers, controller_state_memory(&predecessor, "nodes"));
    timers_forget_unneeded(timers);
    arena_release(&arena);
    return ok;
}

static void *start(const struct engine_env *env, const struct settings *settings, struct error *err) {
    struct node_timers timers = {0};
    if (!inherit_timers(env, &timers, err)) return NULL;
    struct node_watches *watches = watches_open(env, settings, false, err);
    if (!watches) {
        timers_release(&timers);
        return NULL;
    }
    struct nodes_state *state = HEAP_NEW(struct nodes_state);
    *state = (struct nodes_state){.env = env, .watches = watches, .timers = timers, .telemetry.events = env->events};
    state->removals = (struct removal_set){.kube = env->kube,
                                           .nodes = watches_nodes(watches),
                                           .provider = watches_provider(watches),
                                           .events = env->events,
                                           .timers = &state->timers};
    return state;
}

/* Without the variables that `install` sets, a pod is still known by its host name. */
static const char *own_node(struct arena *arena, const struct engine_env *env) {
    if (*env->node_name) return env->node_name;
    char host[_POSIX_HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const struct pod *pod =
        cache_get(env->pods, text_or(env->pod_namespace, kube_namespace(env->kube)), text_or(env->pod_name, host));
    const char *node = pod ? arena_text(arena, pod->node) : NULL;
    record_release(pod);
    return node;
}

/* Timers are kept in wall time so that others can read them, but a step of that clock must not run them down. */
static int64_t steady_wall_time(struct nodes_state *state) {
    int64_t now = clock_wall();
    timers_shift(&state->timers, steady_clock_advance(&state->clock, now, clock_now()));
    return now;
}

static struct packing_plan *make_plan(struct nodes_state *state, struct arena *arena, const struct settings *settings,
                                      struct cluster_snapshot *snapshot) {
    struct packing_request request = {
        .snapshot = snapshot, .settings = settings, .timers = &state->timers, .now = steady_wall_time(state)};
    size_resets_detect(arena, &state->timers, snapshot, request.now);
    removal_set_count(&state->removals, &request.removals, &request.drains);
    struct packing_plan *plan = packing_plan_make(arena, &request);
    int64_t wait = plan->next_pass - request.now;
    if (!state->env->once || wait > LONGEST_SINGLE_WAIT || !task_sleep(wait)) return plan;
    request.now = plan->next_pass;
    return packing_plan_make(arena, &request);
}

static bool resize(struct nodes_state *state, const struct settings *settings, const struct packing_plan *plan,
                   const struct group_plan *group, struct error *err) {
    int64_t began = clock_wall();
    int64_t size = group->group->size + (group->increase ? group->increase : -group->excess);
    if (!provider_resize(watches_provider(state->watches), group->group, size, err)) {
        if (err->kind == ERROR_CONFLICT) return true; /* the next pass plans for the new size */
        if (err->kind == ERROR_FORBIDDEN || err->kind == ERROR_INVALID)
            group_backoff_fail(&group->timers->backoff, settings, clock_wall());
        return error_wrap(err, "resize group %s to %ld", group->group->name, size);
    }
    group->timers->short_since = 0;
    size_resets_note_write(&state->timers, group->group->id, size, clock_wall());
    engine_count_decision("nodes", group->increase ? "grow" : "give-back");
    if (group->increase) {
        state->timers.last_add = clock_wall();
        if (group->trial) timers_note_trial(&state->timers, group->trial, began);
        telemetry_report_scale_up(&state->telemetry, plan, group);
    } else {
        log_info("lowered group %s to %ld, since no machine came for the rest", group->group->name, size);
    }
    return true;
}

static bool act(struct nodes_state *state, struct arena *arena, struct pass *pass,
                const struct cluster_snapshot *snapshot, const struct packing_plan *plan, struct error *err) {
    bool ok = true;
    VEC_EACH (group, &plan->groups) {
        struct error failure;
        if (!(group->increase || group->excess) || resize(state, pass->settings, plan, group, &failure)) continue;
        *err = failure;
        ok = false;
    }
    removal_set_begin(&state->removals, arena, snapshot, plan);
    int64_t due = removal_set_advance(&state->removals, pass->settings, snapshot, plan);
    /* A single pass has no successor to finish what it began. */
    while (state->env->once && removal_set_is_busy(&state->removals) && task_sleep(due - clock_now()))
        due = removal_set_advance(&state->removals, pass->settings, snapshot, plan);
    pass->next = MIN(pass->next, due);
    return ok;
}

static void publish(struct nodes_state *state, struct arena *arena, struct pass *pass,
                    const struct cluster_snapshot *snapshot, const struct packing_plan *plan) {
    snprintf(pass->summary, sizeof pass->summary, "%zu group%s, %zu node%s, %zu unschedulable pod%s", plan->groups.len,
             plural((int64_t)plan->groups.len), plan->nodes.len, plural((int64_t)plan->nodes.len), plan->pods.len,
             plural((int64_t)plan->pods.len));
    const char *problem = packing_plan_problem(arena, snapshot, plan, clock_wall());
    if (problem) error_fill(&pass->problem, ERROR_FAILED, "%s; see `status nodes`", problem);
    buf_truncate(&state->timers_json, 0);
    timers_encode(&state->timers, snapshot->leader_node, &state->timers_json);
    pass->memory = buf_text(&state->timers_json);
}

static bool plan_and_act(struct nodes_state *state, struct arena *arena, struct pass *pass, struct error *err) {
    double began = clock_seconds();
    struct cluster_snapshot snapshot = {0};
    if (!watches_snapshot(state->watches, arena, pass->settings, &snapshot, err)) {
        timers_forget_unneeded(&state->timers);
        int64_t due = removal_set_advance(&state->removals, pass->settings, NULL, NULL);
        pass->next = MIN(pass->next, due);
        return false;
    }
    snapshot.leader_node = own_node(arena, state->env);
    began = engine_step_done("nodes", "observe", began);

    const struct packing_plan *plan = make_plan(state, arena, pass->settings, &snapshot);
    if (plan->next_pass != TIME_NEVER)
        pass->next = MIN(pass->next, clock_now() + MAX(plan->next_pass - clock_wall(), 0) + 1);
    began = engine_step_done("nodes", "plan", began);

    bool dry_run = state->env->dry_run != DRY_RUN_NONE;
    telemetry_report_plan(&state->telemetry, &snapshot, plan, dry_run);
    bool ok = dry_run || act(state, arena, pass, &snapshot, plan, err);
    publish(state, arena, pass, &snapshot, plan);
    engine_step_done("nodes", "act", began);
    return plan->halted ? error_set(err, ERROR_FAILED, "not scaling nodes: %s", plan->halted) : ok;
}

static bool run_pass(void *context, struct pass *pass, struct error *err) {
    struct nodes_state *state = context;
    pass->next = clock_now() + pass->settings->scan_interval;
    struct arena arena = {0};
    bool ok = plan_and_act(state, &arena, pass, err);
    watches_release_snapshot(state->watches);
    arena_release(&arena);
    return ok;
}

static void stop(void *context, enum engine_stop why) {
    struct nodes_state *state = context;
    if (why != ENGINE_DEPOSED) removal_set_cancel(&state->removals, "the engine is stopping");
}

static void finish(void *context) {
    struct nodes_state *state = context;
    removal_set_release(&state->removals);
    once_set_release(&state->telemetry.reported);
    watches_close(state->watches);
    timers_release(&state->timers);
    buf_release(&state->timers_json);
    free(state);
}

static const struct permission permissions[] = {
    {.groups = "", .resources = "nodes", .verbs = "get,list,watch,patch"},
    {.groups = "", .resources = "pods/eviction", .verbs = "create"},
    {.groups = "", .resources = "namespaces,persistentvolumeclaims,persistentvolumes", .verbs = "list,watch"},
    {.groups = "", .resources = "configmaps", .verbs = "list,watch", .names = PRIORITIES_NAME},
    {.groups = "policy", .resources = "poddisruptionbudgets", .verbs = "list,watch"},
    {.groups = "storage.k8s.io", .resources = "storageclasses,csinodes", .verbs = "list,watch"},
    {.groups = "cluster.x-k8s.io",
     .resources = "machines,machinesets,machinedeployments,machinepools",
     .verbs = "list,watch,patch"},
    {.groups = "cluster.x-k8s.io",
     .resources = "machinesets/scale,machinedeployments/scale,machinepools/scale",
     .verbs = "get,patch"},
    {.groups = "cluster.x-k8s.io", .resources = "clusters", .verbs = "list,watch"},
    {.groups = "infrastructure.cluster.x-k8s.io", .resources = "*", .verbs = "get"},
    {0},
};

const struct engine nodes_engine = {
    .name = "nodes",
    .start = start,
    .pass = run_pass,
    .stop = stop,
    .finish = finish,
    .uninstall = nodes_uninstall,
    .decode_pod = pod_scheduling_decode,
    .pod_detail = POD_DETAIL_NODES,
    .needs_all_pods = true,
    .permissions = permissions,
};
