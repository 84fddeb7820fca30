#include "cli/status/schedule.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "horizontal/spec.h"
#include "json/merge.h"
#include "json/writer.h"

static void add_line(struct arena *arena, struct status_item *item, const char *label, const char *text) {
    *VEC_PUSH(arena, &item->details) = arena_printf(arena, "%-10s%s", label, text);
}

static void write_bounds(struct buf *out, struct bounds bounds) {
    json_write(out, "'minReplicas':%ld", bounds.min);
    if (bounds.max != BOUND_UNSET) json_write(out, "'maxReplicas':%ld", bounds.max);
}

/* The time is told in the zone of the schedule that opens or closes then. */
static const char *local_time(struct arena *arena, const struct timetable *timetable, int64_t then) {
    struct zone zone;
    zone_find(str_of("UTC"), &zone);
    VEC_EACH (schedule, timetable)
        if (schedule_is_open(schedule, then) != schedule_is_open(schedule, then - 1)) zone = schedule->zone;
    struct buf text = {0};
    zone_add_local_time(&text, &zone, then);
    return arena_take(arena, &text);
}

static void add_next_change(struct arena *arena, struct status_item *item, const struct timetable *timetable,
                            int64_t now, int64_t next) {
    if (next == TIME_NEVER) {
        add_line(arena, item, "Next", "no change");
        return;
    }
    const char *change = arena_printf(arena, "%s from %s", bounds_text(timetable_bounds(timetable, next)).text,
                                      local_time(arena, timetable, next));
    add_line(arena, item, "Next", arena_printf(arena, "%s, in %s", change, age_text(next - now).text));
    item->summary = arena_printf(arena, "%s; %s", item->summary, change);
}

void status_add_schedule(const struct status_report *report, const struct scale_policy *policy,
                         struct status_item *item) {
    struct arena *arena = report->arena;
    struct timetable timetable;
    struct error shown_as_problem;
    policy_timetable(policy, report->settings, &timetable, &shown_as_problem);
    int64_t now = clock_wall(), next = timetable_next_change(&timetable, now);
    bool is_overridden = now < timetable.override.until;
    if (policy->paused || !(timetable.len || is_overridden)) return;

    struct bounds bounds = timetable_bounds(&timetable, now);
    text_list open = {0};
    VEC_EACH (schedule, &timetable) {
        bool is_open = schedule_is_open(schedule, now);
        if (is_open) *VEC_PUSH(arena, &open) = schedule->text;
        add_line(arena, item, schedule == timetable.items ? "Schedule" : "",
                 arena_printf(arena, "%s%s", schedule->text, is_open ? " (in force)" : ""));
    }
    if (is_overridden) add_line(arena, item, "Override", policy->override);
    add_line(arena, item, "Now", bounds_text(bounds).text);
    if (is_overridden || open.len)
        item->summary = arena_printf(arena, "%s; %s by %s", item->summary, bounds_text(bounds).text,
                                     is_overridden ? "override" : "schedule");
    add_next_change(arena, item, &timetable, now, next);

    struct buf patch = {0};
    json_write(&patch, "{'bounds':{");
    write_bounds(&patch, bounds);
    json_write_texts(&patch, "windows", &open);
    if (is_overridden) json_write(&patch, "'overrideUntil':%s", timestamp_text(timetable.override.until).text);
    if (next != TIME_NEVER) {
        json_write(&patch, "'next':{'time':%s", timestamp_text(next).text);
        write_bounds(&patch, timetable_bounds(&timetable, next));
        json_write(&patch, "}");
    }
    json_write(&patch, "}}");
    const struct json *facts = json_merge(arena, json_merge(arena, NULL, item->json), arena_take(arena, &patch));
    item->json = json_format(arena, "%p", (const void *)facts);
}
