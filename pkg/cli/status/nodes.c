#include "cli/status/nodes.h"

#include "base/clock.h"
#include "base/once.h"
#include "base/task.h"
#include "cli/status/nodes_print.h"
#include "cli/status/status.h"
#include "engine/caches.h"
#include "engine/published_state.h"
#include "model/packing/size_resets.h"
#include "nodes/timers_json.h"
#include "nodes/watches.h"
#include "objects/pod.h"

#define WATCH_INTERVAL TIME_SECOND

/* The controller's settings, with the flags of this command laid over them. */
static const struct settings *settings_to_use(struct invocation *call, struct arena *arena,
                                              const struct controller_state *controller, struct nodes_report *report,
                                              struct error *err) {
    struct controller_home home;
    if (!controller_home_parse(arena, call->shared.configmap, &home, err)) return NULL;
    const struct json *configmap = kube_get(call->kube, arena, controller_settings_path(arena, &home), err);
    assignments flags = assignments_copy(arena, &call->setting_flags);
    if (invocation_has(call, "nodes")) assignments_put(arena, &flags, "settings", ""); /* which would replace --nodes */
    const struct settings *settings = controller_settings_resolve(controller, configmap, &flags, err);
    if (settings && err->kind && !controller->has_last_good)
        *VEC_PUSH(arena, &report->problems) =
            arena_printf(arena, "the configured settings are ignored here: %s", err->message);
    return settings;
}

static void gather_findings(struct arena *arena, const struct controller_state *controller,
                            struct nodes_report *report) {
    const struct engine_state *engine = controller_state_engine(controller, "nodes");
    const struct packing_plan *plan = report->plan;
    VEC_EACH (gap, &report->snapshot->gaps) *VEC_PUSH(arena, &report->notes) = *gap;
    if (!engine && plan->groups.len)
        *VEC_PUSH(arena, &report->notes) =
            controller->presence == CONTROLLER_UNKNOWN
                ? "you may not read the controller's state, so its timers and settings are not shown"
                : "the nodes engine is not running, so this is only what it would do";
    VEC_EACH (problem, &report->snapshot->problems) *VEC_PUSH(arena, &report->problems) = *problem;
    if (plan->halted)
        *VEC_PUSH(arena, &report->problems) = arena_printf(arena, "nodes are not scaled: %s", plan->halted);
    else if (engine && *engine->error)
        *VEC_PUSH(arena, &report->problems) =
            arena_printf(arena, "the controller's last pass failed: %s", engine->error);
}

/* Tells whether a report differs from the last. It leaves out reasons, whose ages change by themselves. */
static uint64_t hash_of_news(const struct nodes_report *report) {
    uint64_t hash = id_mix(report->problems.len, report->notes.len);
    VEC_EACH (plan, &report->plan->groups) {
        const int64_t counts[] = {plan->group->size, plan->group->min, plan->group->max, plan->ready,
                                  !plan->cannot_grow};
        for (size_t i = 0; i < COUNT(counts); i++) hash = id_mix(hash, (uint64_t)counts[i]);
    }
    VEC_EACH (pod, &report->plan->pods) hash = id_mix(id_mix_text(hash, pod->pod->meta->uid), pod->outcome);
    VEC_EACH (node, &report->plan->nodes)
        hash = id_mix(id_mix(id_mix_text(hash, node->node->meta.uid), node->outcome), node->pods.len);
    return hash;
}

struct nodes_view {
    struct invocation *call;
    bool watch, needs_attention;
    struct selector wanted_nodes;
    const char *wanted_name;
    struct engine_env env;
    struct node_watches *watches;
    uint64_t shown; /* the hash of the last report printed, or 0 */
};

static bool has_node(const struct cluster_snapshot *snapshot, const char *name) {
    VEC_EACH (node, &snapshot->nodes)
        if (text_equal((*node)->meta.name, name)) return true;
    return false;
}

static bool show_plan(struct nodes_view *view, struct arena *arena, const struct settings *settings,
                      const struct controller_state *controller, struct nodes_report *report, struct error *err) {
    if (!view->watches) view->watches = watches_open(&view->env, settings, true, err);
    struct cluster_snapshot *snapshot = ARENA_NEW(arena, struct cluster_snapshot);
    if (!view->watches || !watches_snapshot(view->watches, arena, settings, snapshot, err)) return false;
    if (!view->shown && *view->wanted_name && !has_node(snapshot, view->wanted_name))
        return error_set(err, ERROR_NOT_FOUND, "there is no node %s; `status nodes` lists them", view->wanted_name);
    struct node_timers timers = {0};
    const struct engine_state *engine = controller_state_engine(controller, "nodes");
    if (engine) snapshot->leader_node = timers_decode(arena, &timers, controller_state_memory(controller, "nodes"));
    const struct packing_request request = {
        .snapshot = snapshot, .settings = settings, .timers = &timers, .now = clock_wall(), .explain = true};
    size_resets_detect(arena, &timers, snapshot, request.now);
    report->snapshot = snapshot;
    report->plan = packing_plan_make(arena, &request);
    gather_findings(arena, controller, report);
    uint64_t news = hash_of_news(report);
    if (status_begin_frame(view->call->output, view->watch, &view->shown, news)) status_nodes_print(view->call, report);
    view->needs_attention = report->problems.len || packing_plan_problem(arena, snapshot, report->plan, request.now);
    timers_release(&timers);
    return true;
}

static bool show(struct nodes_view *view, struct error *err) {
    struct invocation *call = view->call;
    struct arena arena = {0};
    struct controller_state controller;
    struct nodes_report report = {.wanted_nodes = view->wanted_nodes, .wanted_name = view->wanted_name};
    bool ok = controller_state_read(call->kube, &arena, call->shared.configmap, &controller, err);
    const struct settings *settings = ok ? settings_to_use(call, &arena, &controller, &report, err) : NULL;
    ok = settings && show_plan(view, &arena, settings, &controller, &report, err);
    if (view->watches) watches_release_snapshot(view->watches);
    settings_release(settings);
    arena_release(&arena);
    return ok;
}

bool status_is_about_nodes(const text_list *arguments) {
    struct str type, name;
    str_cut(str_of(arguments->len ? arguments->items[0] : ""), '/', &type, &name);
    return str_is_nocase(type, "nodes") || str_is_nocase(type, "node") || str_is_nocase(type, "no");
}

bool status_nodes(struct invocation *call, bool watch, bool check, struct error *err) {
    struct nodes_view view = {.call = call, .watch = watch};
    const char *slash = strchr(call->arguments.items[0], '/');
    if (call->arguments.len > (slash ? 1 : 2))
        return error_set(err, ERROR_USAGE, "status explains one node or all of them; -l chooses several");
    view.wanted_name = call->arguments.len > 1 ? call->arguments.items[1] : slash ? slash + 1 : "";
    if (!selector_parse(&call->arena, str_of(call->shared.selector), &view.wanted_nodes, err))
        return error_set(err, ERROR_USAGE, "-l: %s", arena_text(&call->arena, err->message));
    if (!invocation_kube(call, err)) return false;
    struct pod_decoders decoders = {.details[POD_DETAIL_NODES] = pod_scheduling_decode};
    const struct cache_source pods = pod_source(NULL, &decoders);
    struct caches *caches = caches_open(call->kube, watch ? CACHES_WATCH : CACHES_LIST);
    view.env = (struct engine_env){.kube = call->kube,
                                   .caches = caches,
                                   .pods = caches_acquire(caches, &pods),
                                   .configmap = call->shared.configmap,
                                   .once = !watch};
    bool ok = show(&view, err);
    for (struct once problem = {0}; ok && watch && task_sleep(WATCH_INTERVAL);) {
        if (show(&view, err))
            once_clear(&problem);
        else
            once_warn(&problem, "%s", err->message);
    }
    if (check && view.needs_attention) call->status = EXIT_FOUND;
    watches_close(view.watches);
    caches_close(caches);
    return ok;
}
