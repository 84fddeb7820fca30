/* Gathers the report from its sections and prints it, once or each time that it changes. */
#include "cli/status/status.h"

#include "base/clock.h"
#include "base/once.h"
#include "base/task.h"
#include "engine/caches.h"
#include "kube/namespace.h"
#include "objects/scale_policy.h"
#include "settings/freeze.h"

/* Changes come in bursts, and a silent controller causes none at all. */
#define SETTLE_TIME (TIME_SECOND / 5)
#define LONGEST_SILENCE (30 * TIME_SECOND)

static const struct {
    status_section *add;
    const struct kube_resource *resource;
} sections[] = {
    {.add = status_add_vpas, .resource = &kube_vpas},
    {.add = status_add_hpas, .resource = &kube_hpas},
    {.add = status_add_policies, .resource = &kube_scale_policies},
};

static int by_target(const void *a, const void *b) {
    const struct status_item *first = a, *second = b;
    int order = strcmp(first->namespace, second->namespace);
    if (!order) order = strcmp(first->target_name, second->target_name);
    if (!order) order = strcmp(first->kind, second->kind);
    return order ? order : strcmp(first->name, second->name);
}

static bool gather(struct status_report *report, struct error *err) {
    for (size_t i = 0; i < COUNT(sections); i++) {
        if (sections[i].add(report, err) || err->kind == ERROR_NOT_FOUND) continue;
        if (err->kind != ERROR_FORBIDDEN) return false;
        /* What we may read is still worth showing. */
        if (!report->forbidden.kind) report->forbidden = *err;
    }
    VEC_SORT(&report->items, by_target);
    return report->items.len || kube_check_namespace(report->kube, report->call->shared.kube.namespace, err);
}

/* Leaves out ages, which change by themselves. */
static uint64_t hash_of_news(const struct status_report *report) {
    const struct controller_state *controller = report->controller;
    struct buf news = {0};
    buf_printf(&news, "%d %s %s %s", controller->presence, controller->leader, controller->seen_digest,
               text_or(status_controller_problem(report), ""));
    buf_printf(&news, " %ld", freeze_until(report->settings, clock_wall()));
    VEC_EACH (engine, &controller->engines)
        buf_printf(&news, " %s %d %s %s %s", engine->name, engine->last_pass > 0, engine->summary, engine->error,
                   engine->problem);
    VEC_EACH (action, &controller->would_have) buf_add_text(&news, *action);
    VEC_EACH (item, &report->items)
        buf_printf(&news, " %s %s %s %s %d", item->namespace, item->name, item->state, text_or(item->summary, ""),
                   item->problem != NULL);
    uint64_t hash = str_hash(buf_str(&news));
    buf_release(&news);
    return hash;
}

struct display {
    bool watch;
    uint64_t shown; /* the hash of the last report printed, or 0 */
    bool needs_attention;
};

static void print_if_news(const struct status_report *report, struct display *display) {
    if (!status_begin_frame(report->call->output, display->watch, &display->shown, hash_of_news(report))) return;
    struct buf text = {0};
    status_render(report, &text);
    output_finish(&text);
    display->needs_attention = status_needs_attention(report);
}

static bool show_once(const struct status_report *scope, struct display *display, struct error *err) {
    struct arena arena = {0};
    struct status_report report = *scope;
    report.arena = &arena;
    bool gathered = status_read_controller(&report, err) && gather(&report, err);
    if (gathered && (report.items.len || !report.forbidden.kind)) print_if_news(&report, display);
    if (gathered) *err = report.forbidden;
    settings_release(report.settings);
    arena_release(&arena);
    return err->kind == ERROR_NONE;
}

/* This returns only if it cannot begin. */
static bool follow(const struct status_report *scope, struct display *display, struct error *err) {
    struct arena *arena = &scope->call->arena;
    struct controller_home home;
    if (!controller_home_parse(arena, scope->call->shared.configmap, &home, err)) return false;
    caches_wake_on_change(scope->kube, controller_home_query(arena, &home, home.status_name));
    for (size_t i = 0; i < COUNT(sections); i++)
        caches_wake_on_change(scope->kube, status_query(scope, sections[i].resource));

    for (struct once failure = {0}; task_sleep(SETTLE_TIME); task_idle(clock_now() + LONGEST_SILENCE)) {
        if (show_once(scope, display, err))
            once_clear(&failure);
        else
            once_warn(&failure, "%s", err->message);
    }
    return true;
}

bool status_show(const struct status_report *scope, bool watch, bool *needs_attention, struct error *err) {
    struct display display = {.watch = watch};
    bool shown = show_once(scope, &display, err) && (!watch || follow(scope, &display, err));
    *needs_attention = display.needs_attention;
    return shown;
}
