/* Prints the report, once or each time that it changes. */
#include "cli/status/status.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/task.h"
#include "kube/cache.h"

/* Changes come in bursts, and a silent controller causes none at all. */
#define SETTLE_TIME (TIME_SECOND / 5)
#define LONGEST_SILENCE (30 * TIME_SECOND)
#define CLEAR_SCREEN "\033[H\033[J"

/* Leaves out ages, which change by themselves. */
static uint64_t hash_of_news(const struct status_report *report) {
    const struct controller_state *controller = report->controller;
    struct buf news = {0};
    buf_printf(&news, "%d %s %s %s", controller->presence, controller->leader, controller->seen_digest,
               text_or(status_controller_problem(report), ""));
    VEC_EACH (engine, &controller->engines)
        buf_printf(&news, " %s %d %s %s %s", engine->name, engine->last_pass > 0, engine->summary, engine->error,
                   engine->problem);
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

bool status_begin_frame(enum output_format format, bool watch, uint64_t *shown, uint64_t news) {
    bool redraws = watch && output_is_lively(STDOUT_FILENO) && output_is_for_people(format);
    if (news == *shown && !redraws) return false;
    if (redraws)
        output_printf(CLEAR_SCREEN);
    else if (*shown && format != OUTPUT_JSON)
        output_printf(format == OUTPUT_YAML ? "---\n" : "\n");
    *shown = news;
    return true;
}

static void print_if_news(const struct status_report *report, struct display *display) {
    if (!status_begin_frame(report->call->output, display->watch, &display->shown, hash_of_news(report))) return;
    struct buf text = {0};
    status_render(report, &text);
    output_finish(&text);
    display->needs_attention = status_needs_attention(report);
}

static bool show_once(const struct status_report *scope, struct display *display, struct error *err) {
    struct arena arena = {0};
    struct controller_state controller;
    struct status_report report = *scope;
    report.arena = &arena;
    report.controller = &controller;
    bool gathered = controller_state_read(report.kube, &arena, report.call->shared.configmap, &controller, err) &&
                    status_gather(&report, err);
    if (gathered && (report.items.len || !report.refusal.kind)) print_if_news(&report, display);
    if (gathered) *err = report.refusal;
    arena_release(&arena);
    return err->kind == ERROR_NONE;
}

static struct cache *wake_on_change(struct kube *kube, struct kube_query query) {
    struct cache *cache = cache_open(kube, &(struct cache_source){query, sizeof(struct record)}, true);
    cache_subscribe(cache, cache_wake_task, task_current());
    return cache;
}

/* It ends only with the process. */
static bool follow(const struct status_report *scope, struct display *display, struct error *err) {
    struct arena *arena = &scope->call->arena;
    struct controller_home home;
    if (!controller_home_parse(arena, scope->call->shared.configmap, &home, err)) return false;
    wake_on_change(scope->kube,
                   (struct kube_query){&kube_config_maps, home.namespace,
                                       .field_selector = arena_printf(arena, "metadata.name=%s", home.status_name)});
    for (size_t i = 0; status_watched_resource(i); i++)
        wake_on_change(scope->kube, status_query(scope, status_watched_resource(i)));

    for (uint64_t last_logged = 0; task_sleep(SETTLE_TIME);) {
        if (show_once(scope, display, err))
            last_logged = 0;
        else
            log_once(&last_logged, "%s", err->message);
        task_idle(clock_now() + LONGEST_SILENCE);
    }
    return true;
}

bool status_show(const struct status_report *scope, bool watch, bool *needs_attention, struct error *err) {
    struct display display = {watch};
    bool shown = show_once(scope, &display, err) && (!watch || follow(scope, &display, err));
    *needs_attention = display.needs_attention;
    return shown;
}
