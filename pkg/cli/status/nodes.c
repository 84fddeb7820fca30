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

static bool is_given(const struct invocation *call, const char *name) {
    return invocation_has(call, name) || (text_equal(name, "settings") && invocation_has(call, "nodes"));
}

/* With no controller to say what is in force, the ConfigMap says what would be. */
static assignments configured_data(struct invocation *call, struct arena *arena,
                                   const struct controller_state *controller) {
    if (controller->presence == CONTROLLER_RUNNING) return controller->last_good;
    struct controller_home home;
    struct error unreadable;
    if (!controller_home_parse(arena, call->shared.configmap, &home, &unreadable)) return (assignments){0};
    const struct json *map = kube_get(call->kube, arena, controller_settings_path(arena, &home), &unreadable);
    return assignments_decode(arena, json_get(map, "data"));
}

/* The controller's settings, with the flags of this command laid over them. Its paths mean nothing on this machine. */
static const struct settings *settings_to_use(struct invocation *call, struct arena *arena,
                                              const struct controller_state *controller, struct nodes_report *report) {
    assignments flags = {0}, data = {0}, configured = configured_data(call, arena, controller);
    VEC_EACH (flag, &controller->flags)
        if (controller->presence == CONTROLLER_RUNNING && !is_given(call, flag->name) &&
            !text_equal(flag->name, "cloud-config"))
            *VEC_PUSH(arena, &flags) = *flag;
    VEC_EACH (flag, &call->setting_flags) *VEC_PUSH(arena, &flags) = *flag;
    VEC_EACH (entry, &configured)
        if (!is_given(call, entry->name)) *VEC_PUSH(arena, &data) = *entry;
    struct error err;
    const struct settings *settings = settings_build(&flags, &data, &err);
    if (settings) return settings;
    *VEC_PUSH(arena, &report->problems) =
        arena_printf(arena, "the configured settings are ignored here: %s", err.message);
    return settings_retain(call->settings);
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

static bool show_plan(struct nodes_view *viewer, struct arena *arena, const struct settings *settings,
                      const struct controller_state *controller, struct nodes_report *report, struct error *err) {
    if (!viewer->watches) viewer->watches = watches_open(&viewer->env, settings, true, err);
    struct cluster_snapshot *snapshot = ARENA_NEW(arena, struct cluster_snapshot);
    if (!viewer->watches || !watches_snapshot(viewer->watches, arena, settings, snapshot, err)) return false;
    if (!viewer->shown && *viewer->wanted_name && !has_node(snapshot, viewer->wanted_name))
        return error_set(err, ERROR_NOT_FOUND, "there is no node %s; `status nodes` lists them", viewer->wanted_name);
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
    if (status_begin_frame(viewer->call->output, viewer->watch, &viewer->shown, news))
        status_nodes_print(viewer->call, report);
    viewer->needs_attention = report->problems.len || packing_plan_problem(arena, snapshot, report->plan, request.now);
    timers_release(&timers);
    return true;
}

static bool show(struct nodes_view *viewer, struct error *err) {
    struct arena arena = {0};
    struct controller_state controller;
    struct nodes_report report = {.wanted_nodes = viewer->wanted_nodes, .wanted_name = viewer->wanted_name};
    bool ok = controller_state_read(viewer->call->kube, &arena, viewer->call->shared.configmap, &controller, err);
    const struct settings *settings = ok ? settings_to_use(viewer->call, &arena, &controller, &report) : NULL;
    ok = ok && show_plan(viewer, &arena, settings, &controller, &report, err);
    if (viewer->watches) watches_release_snapshot(viewer->watches);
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
    struct nodes_view viewer = {.call = call, .watch = watch};
    const char *slash = strchr(call->arguments.items[0], '/');
    if (call->arguments.len > (slash ? 1 : 2))
        return error_set(err, ERROR_USAGE, "status explains one node or all of them; -l chooses several");
    viewer.wanted_name = call->arguments.len > 1 ? call->arguments.items[1] : slash ? slash + 1 : "";
    if (!selector_parse(&call->arena, str_of(call->shared.selector), &viewer.wanted_nodes, err))
        return error_set(err, ERROR_USAGE, "-l: %s", arena_text(&call->arena, err->message));
    if (!invocation_kube(call, err)) return false;
    struct pod_decoders decoders = {.details[POD_DETAIL_NODES] = pod_scheduling_decode};
    const struct cache_source pods = {
        .query.resource = &kube_pods, .record_size = sizeof(struct pod), .decode = pod_decode, .context = &decoders};
    struct caches *caches = caches_open(call->kube, watch ? CACHES_WATCH : CACHES_LIST);
    viewer.env = (struct engine_env){.kube = call->kube,
                                     .caches = caches,
                                     .pods = caches_acquire(caches, &pods),
                                     .configmap = call->shared.configmap,
                                     .once = !watch};
    bool ok = show(&viewer, err);
    for (struct once problem = {0}; ok && watch && task_sleep(WATCH_INTERVAL);) {
        if (show(&viewer, err))
            once_clear(&problem);
        else
            once_warn(&problem, "%s", err->message);
    }
    if (check && viewer.needs_attention) call->status = EXIT_FOUND;
    watches_close(viewer.watches);
    caches_close(caches);
    return ok;
}
