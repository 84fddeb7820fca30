#include "model/replicas/timetable.h"

#include "base/timestamp.h"

/* Dated windows come after this many edges only where weekly ones cover one another all the time. */
enum { MAX_EDGES = 20000 };

bool override_parse(const char *text, struct override *override, struct error *err) {
    *override = (struct override){.bounds = {BOUND_UNSET, BOUND_UNSET}};
    if (text_empty(text)) return true;
    bool valid = true;
    for (struct str rest = str_of(text), word; valid && str_next(&rest, ' ', &word);)
        valid = str_strip_prefix(&word, "until=") ? timestamp_parse(word, &override->until)
                                                  : stated_bounds_take(&override->bounds, word);
    if (valid && override->until) return true;
    override->until = 0;
    return error_set(err, ERROR_INVALID,
                     "the override is not like 'min=10 until=2027-01-02T15:00:00Z'; remove it with scale --for 0");
}

void override_write(struct buf *out, const struct override *override) {
    if (override->bounds.min != BOUND_UNSET) buf_printf(out, "min=%ld ", override->bounds.min);
    if (override->bounds.max != BOUND_UNSET) buf_printf(out, "max=%ld ", override->bounds.max);
    buf_printf(out, "until=%s", timestamp_text(override->until).text);
}

bool timetable_add(struct timetable *timetable, const text_list *schedules, struct error *err) {
    bool ok = true;
    VEC_EACH (text, schedules) {
        if (timetable->len == MAX_SCHEDULES)
            return error_set(err, ERROR_INVALID, "a policy can have at most %d schedules", MAX_SCHEDULES);
        if (schedule_parse(*text, &timetable->items[timetable->len], err))
            timetable->len++;
        else
            ok = false;
    }
    return ok;
}

static struct stated_bounds stated_at(const struct timetable *timetable, int64_t now) {
    struct stated_bounds stated = {BOUND_UNSET, BOUND_UNSET};
    VEC_EACH (schedule, timetable)
        if (schedule_is_open(schedule, now))
            stated = (struct stated_bounds){.min = MAX(stated.min, schedule->bounds.min),
                                            .max = MAX(stated.max, schedule->bounds.max)};
    const struct stated_bounds *override = &timetable->override.bounds;
    if (now < timetable->override.until) {
        stated.min = MAX(stated.min, override->min);
        if (override->max != BOUND_UNSET)
            stated = (struct stated_bounds){.min = MIN(stated.min, override->max), .max = override->max};
    }
    /* Whatever asks for pods ends the sleep, and does not merely raise its maximum. */
    if (stated.max == 0 && stated.min > 0) stated.max = BOUND_UNSET;
    return stated;
}

struct bounds timetable_bounds(const struct timetable *timetable, int64_t now) {
    struct stated_bounds stated = stated_at(timetable, now);
    if (stated.max == 0) return (struct bounds){.sleeps = true};
    struct bounds bounds = {.min = MAX(stated.min == BOUND_UNSET ? timetable->own.min : stated.min, timetable->least),
                            .max = stated.max == BOUND_UNSET ? timetable->own.max : stated.max};
    bool cross = bounds.max != BOUND_UNSET && bounds.min > bounds.max;
    if (cross && stated.min == BOUND_UNSET) bounds.min = bounds.max;
    if (cross || timetable->is_fixed) bounds.max = bounds.min;
    return bounds;
}

int64_t timetable_next_edge(const struct timetable *timetable, int64_t now) {
    int64_t edge = now < timetable->override.until ? timetable->override.until : TIME_NEVER;
    VEC_EACH (schedule, timetable) edge = MIN(edge, schedule_next_edge(schedule, now));
    return edge;
}

int64_t timetable_next_change(const struct timetable *timetable, int64_t now) {
    struct bounds present = timetable_bounds(timetable, now);
    for (int edges = 0; edges < MAX_EDGES && (now = timetable_next_edge(timetable, now)) != TIME_NEVER; edges++) {
        struct bounds then = timetable_bounds(timetable, now);
        if (then.min != present.min || then.max != present.max || then.sleeps != present.sleeps) return now;
    }
    return TIME_NEVER;
}

/* In sleep, the maximum is for the pods that a connection wakes. */
void bounds_apply(struct bounds bounds, struct load_rules *rules) {
    rules->min = bounds.min;
    rules->max = bounds.sleeps ? MAX(rules->activation_scale, 1) : MAX(bounds.max, 0);
    rules->sleeps = bounds.sleeps;
}

struct short_text bounds_text(struct bounds bounds) {
    if (bounds.sleeps) return short_printf("asleep");
    if (bounds.max == BOUND_UNSET) return short_printf("%ld or more replicas", bounds.min);
    if (bounds.max == bounds.min) return short_printf("%ld replica%s", bounds.min, plural(bounds.min));
    return short_printf("%ld to %ld replicas", bounds.min, bounds.max);
}
