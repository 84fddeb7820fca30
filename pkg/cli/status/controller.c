/* What `status` says of the controller itself. */
#include "cli/status/status.h"

#include "base/clock.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "settings/freeze.h"

static struct short_text ago(int64_t time) { return age_text(clock_wall() - time); }

static void add_line(struct buf *out, const char *label, enum colour colour, struct buf *text) {
    struct buf printable = {0};
    buf_add_printable(&printable, buf_str(text));
    buf_printf(out, "%-12s", label);
    buf_add_coloured(out, colour, buf_str(&printable));
    buf_add_char(out, '\n');
    buf_release(&printable);
    buf_release(text);
}

static void add_settings(const struct controller_state *state, struct buf *out) {
    struct buf text = {0};
    if (*state->rejection) buf_printf(&text, "the ConfigMap was rejected (%s); ", state->rejection);
    if (state->configmap_deleted) buf_add_text(&text, "the ConfigMap was deleted; ");
    bool has_problem = text.len > 0;
    buf_printf(&text, "%s%zu from the ConfigMap, %zu from flags",
               has_problem ? "still in force: " : "in force: ", state->last_good.len, state->flags.len);
    VEC_EACH (held, &state->held_back) buf_printf(&text, "; %s changes at the next start", held->name);
    add_line(out, "Settings:", has_problem ? COLOUR_RED : COLOUR_NONE, &text);
}

static void add_engine(const struct engine_state *engine, struct buf *out) {
    struct buf text = {0};
    if (engine->last_pass)
        buf_printf(&text, "last pass %s ago", ago(engine->last_pass).text);
    else
        buf_add_text(&text, "starting");
    if (*engine->summary) buf_printf(&text, "; %s", engine->summary);
    if (*engine->error) buf_printf(&text, "; error: %s", engine->error);
    if (*engine->problem) buf_printf(&text, "; problem: %s", engine->problem);
    add_line(out, short_printf("%.10s:", engine->name).text,
             *engine->error || *engine->problem ? COLOUR_RED : COLOUR_NONE, &text);
}

static void add_freeze(const struct status_report *report, struct buf *out) {
    int64_t now = clock_wall(), until = freeze_until(report->settings, now);
    if (!until) return;
    struct buf text = {0};
    buf_add_text(&text, freeze_text(until).text);
    if (until != TIME_NEVER) buf_printf(&text, " (%s more)", age_text(until - now).text);
    buf_printf(&text, ": no shrinking, scale-down or node removal; `%s reconfigure --thaw` ends it", program_name());
    add_line(out, "Freeze:", COLOUR_RED, &text);
}

void status_render_controller(const struct status_report *report, struct buf *out) {
    const struct controller_state *state = report->controller;
    struct buf text = {0};
    add_freeze(report, out);
    if (state->presence == CONTROLLER_UNKNOWN) {
        buf_add_text(&text, "unknown: you may not read its status ConfigMap");
    } else if (state->presence == CONTROLLER_ABSENT) {
        buf_add_text(&text, "no controller is running");
        if (state->heartbeat)
            buf_printf(&text, "; the last one %s %s ago", state->heartbeat_lasts ? "fell silent" : "stopped",
                       ago(state->heartbeat).text);
    } else {
        buf_printf(&text, "leader %s, version %s, up %s, heard from %s ago", state->leader, state->version,
                   ago(state->started).text, ago(state->heartbeat).text);
    }
    if (report->absence_reason) buf_printf(&text, "; %s", report->absence_reason);
    add_line(out, "Controller:", report->absence_reason ? COLOUR_RED : COLOUR_NONE, &text);
    if (state->presence != CONTROLLER_RUNNING) return;
    if (state->read_only) {
        buf_add_text(&text, "read-only: it changes nothing, and only says what it would do");
        add_line(out, "Mode:", COLOUR_NONE, &text);
    }
    add_settings(state, out);
    VEC_EACH (engine, &state->engines) add_engine(engine, out);
    VEC_EACH (action, &state->would_have) {
        buf_add_text(&text, *action);
        add_line(out, action == state->would_have.items ? "Would have:" : "", COLOUR_NONE, &text);
    }
}

static const char *absence_reason(const struct status_report *report, const struct controller_home *home,
                                  const struct error *bad_settings) {
    struct arena *arena = report->arena;
    if (bad_settings->kind)
        return arena_printf(arena, "the ConfigMap %s/%s is bad: %s", home->namespace, home->name,
                            bad_settings->message);
    if (!kube_get(report->kube, arena, kube_path(arena, &kube_deployments, home->namespace, home->name, NULL),
                  &(struct error){0}))
        return NULL;
    return arena_printf(arena, "it is installed, but no pod of it leads; see `kubectl -n %s describe pods`",
                        home->namespace);
}

bool status_read_controller(struct status_report *report, struct error *err) {
    struct arena *arena = report->arena;
    const char *configmap = report->call->shared.configmap;
    struct controller_home home;
    struct controller_state *state = ARENA_NEW(arena, struct controller_state);
    if (!controller_home_parse(arena, configmap, &home, err) ||
        !controller_state_read(report->kube, arena, configmap, state, err))
        return false;
    const struct json *object = kube_get(report->kube, arena, controller_settings_path(arena, &home), err);
    report->controller = state;
    report->settings = controller_settings_resolve(state, object, &report->call->setting_flags, err);
    if (report->settings && state->presence == CONTROLLER_ABSENT)
        report->absence_reason = absence_reason(report, &home, err);
    return report->settings != NULL;
}

const char *status_controller_problem(const struct status_report *report) {
    const struct controller_state *state = report->controller;
    if (report->absence_reason) return report->absence_reason;
    /* A cluster that never had a controller needs none; objects that do need one say so themselves. */
    if (state->presence != CONTROLLER_RUNNING) return state->heartbeat ? "no controller is running" : NULL;
    if (*state->rejection) return arena_printf(report->arena, "the ConfigMap was rejected: %s", state->rejection);
    if (state->configmap_deleted) return "the ConfigMap was deleted";
    VEC_EACH (engine, &state->engines) {
        const char *problem = text_or(engine->error, engine->problem);
        if (*problem) return arena_printf(report->arena, "%s: %s", engine->name, problem);
    }
    return NULL;
}
