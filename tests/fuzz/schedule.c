/* A schedule and an override, or a pair of cron expressions. Time moves on to the next edge, with no change before it.
 */
#include "cli/scale/cron.h"
#include "fuzz.h"
#include "model/replicas/timetable.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    struct str first, second;
    str_cut(input, ';', &first, &second);
    const char *texts[] = {arena_str(arena, first), arena_str(arena, second)};
    struct timetable timetable = {.own = {.min = 2, .max = 10}};
    override_parse(texts[1], &timetable.override, err);
    timetable_add(&timetable, &(text_list){.items = texts, .len = 1}, err);

    text_list windows = {0};
    cron_add_schedules(arena, texts[0], texts[1], "Europe/Berlin min=5", &windows, err);
    MUST(windows.len + timetable.len > MAX_SCHEDULES || timetable_add(&timetable, &windows, err));

    for (int64_t now = INT64_C(1806105600000), edges = 0, edge; edges < 20 && now != TIME_NEVER; now = edge, edges++) {
        edge = timetable_next_edge(&timetable, now);
        struct bounds bounds = timetable_bounds(&timetable, now);
        MUST(edge > now && bounds.min <= bounds.max);
        MUST(edge == TIME_NEVER ||
             text_equal(bounds_text(timetable_bounds(&timetable, edge - 1)).text, bounds_text(bounds).text));
    }
}
