#include "cli/status/nodes.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "cli/status/status.h"
#include "model/packing/resets.h"
#include "nodes/decode.h"
#include "nodes/memory_text.h"
#include "nodes/observer.h"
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
    const struct plan *plan = report->plan;
    VEC_EACH (gap, &report->world->gaps) *VEC_PUSH(arena, &report->notes) = *gap;
    if (!engine && plan->groups.len)
        *VEC_PUSH(arena, &report->notes) =
            controller->presence == CONTROLLER_UNKNOWN
                ? "you may not read the controller's state, so its timers and settings are not shown"
                : "the nodes engine is not running, so this is only what it would do";
    VEC_EACH (problem, &report->world->problems) *VEC_PUSH(arena, &report->problems) = *problem;
    if (plan->halted)
        *VEC_PUSH(arena, &report->problems) = arena_printf(arena, "nodes are not scaled: %s", plan->halted);
    else if (engine && *engine->error)
        *VEC_PUSH(arena, &report->problems) =
            arena_printf(arena, "the controller's last pass failed: %s", engine->error);
}

/* Leaves out reasons, whose ages change by themselves. */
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

struct viewer {
    struct invocation *call;
    bool watch, needs_attention;
    struct selector wanted_nodes;
    const char *wanted_name;
    struct cache *pods;
    struct observer *observer;
    uint64_t shown; /* the hash of the last report printed, or 0 */
};

static bool has_node(const struct world *world, const char *name) {
    VEC_EACH (node, &world->nodes)
        if (text_equal((*node)->meta.name, name)) return true;
    return false;
}

static bool show_plan(struct viewer *viewer, struct arena *arena, const struct settings *settings,
                      const struct controller_state *controller, struct nodes_report *report, struct error *err) {
    if (!viewer->observer)
        viewer->observer = observer_open(viewer->call->kube, viewer->pods, settings,
                                         (struct observer_mode){viewer->watch, .reporting = true}, err);
    struct world *world = ARENA_NEW(arena, struct world);
    if (!viewer->observer || !observer_look(viewer->observer, arena, settings, clock_wall(), world, err)) return false;
    if (!viewer->shown && *viewer->wanted_name && !has_node(world, viewer->wanted_name))
        return error_set(err, ERROR_NOT_FOUND, "there is no node %s; `status nodes` lists them", viewer->wanted_name);
    struct node_memory memory = {0};
    const struct engine_state *engine = controller_state_engine(controller, "nodes");
    if (engine) world->leader_node = memory_decode(arena, &memory, controller_state_memory(controller, "nodes"));
    const struct plan_request request = {world, settings, &memory, clock_wall(), .explain = true};
    resets_review(arena, &memory, world, request.now);
    report->world = world;
    report->plan = plan_make(arena, &request);
    gather_findings(arena, controller, report);
    uint64_t news = hash_of_news(report);
    if (status_begin_frame(viewer->call->output, viewer->watch, &viewer->shown, news))
        status_nodes_print(viewer->call, report);
    viewer->needs_attention = report->problems.len || plan_problem(arena, world, report->plan, request.now);
    memory_release(&memory);
    return true;
}

static bool show(struct viewer *viewer, struct error *err) {
    struct arena arena = {0};
    struct controller_state controller;
    struct nodes_report report = {.wanted_nodes = viewer->wanted_nodes, .wanted_name = viewer->wanted_name};
    bool ok = controller_state_read(viewer->call->kube, &arena, viewer->call->shared.configmap, &controller, err);
    const struct settings *settings = ok ? settings_to_use(viewer->call, &arena, &controller, &report) : NULL;
    ok = ok && show_plan(viewer, &arena, settings, &controller, &report, err);
    if (viewer->observer) observer_look_away(viewer->observer);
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
    struct viewer viewer = {call, watch};
    const char *slash = strchr(call->arguments.items[0], '/');
    if (call->arguments.len > (slash ? 1 : 2))
        return error_set(err, ERROR_USAGE, "status explains one node or all of them; -l chooses several");
    viewer.wanted_name = call->arguments.len > 1 ? call->arguments.items[1] : slash ? slash + 1 : "";
    if (!selector_parse(&call->arena, str_of(call->shared.selector), &viewer.wanted_nodes, err))
        return error_set(err, ERROR_USAGE, "-l: %s", arena_text(&call->arena, err->message));
    if (!invocation_kube(call, err)) return false;
    struct pod_decoders decoders = {.details[POD_DETAIL_NODES] = pod_facts_decode};
    viewer.pods =
        cache_open(call->kube, &(struct cache_source){{&kube_pods}, sizeof(struct pod), pod_decode, &decoders}, watch);
    bool ok = show(&viewer, err);
    for (uint64_t last_logged = 0; ok && watch && task_sleep(WATCH_INTERVAL);) {
        if (show(&viewer, err))
            last_logged = 0;
        else
            log_once(&last_logged, "%s", err->message);
    }
    if (check && viewer.needs_attention) call->status = EXIT_FOUND;
    if (viewer.observer) observer_close(viewer.observer);
    cache_close(viewer.pods);
    return ok;
}
