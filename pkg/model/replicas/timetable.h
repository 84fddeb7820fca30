/* A policy's bounds at any time: its own, under its schedules and its override. */
#pragma once
#include "model/replicas/rules.h"
#include "model/replicas/schedule.h"

enum { MAX_SCHEDULES = 32 };

struct override {
    struct stated_bounds bounds;
    int64_t until; /* 0 if there is none. */
};
/* Reads "min=10 until=2026-01-02T03:04:05Z", or "" for none. Fails with ERROR_INVALID. */
bool override_parse(const char *text, struct override *override, struct error *err);
void override_write(struct buf *out, const struct override *override);

struct timetable {
    struct stated_bounds own; /* An unset maximum is unbounded. */
    int64_t least;            /* No minimum goes below this, except in sleep. */
    bool is_fixed;            /* The count is the minimum in force. */
    struct schedule items[MAX_SCHEDULES];
    size_t len;
    struct override override;
};
/* Adds those that are valid, and fails with ERROR_INVALID if any is not. The texts are borrowed. */
bool timetable_add(struct timetable *timetable, const text_list *schedules, struct error *err);

struct bounds {
    int64_t min, max; /* The maximum may be BOUND_UNSET. */
    bool sleeps;      /* A window or the override has a maximum of 0. */
};
/* Of the open windows, the largest minimum and the largest maximum count. An override's minimum is one more of those,
 * and its maximum replaces theirs. Where the two bounds cross, the policy's own gives way, and else the maximum. */
struct bounds timetable_bounds(const struct timetable *timetable, int64_t now);
/* The bounds cannot change before this instant, which may be TIME_NEVER. */
int64_t timetable_next_edge(const struct timetable *timetable, int64_t now);
/* When they do change, or TIME_NEVER. */
int64_t timetable_next_change(const struct timetable *timetable, int64_t now);

void bounds_apply(struct bounds bounds, struct load_rules *rules);
/* "2 to 10 replicas" */
struct short_text bounds_text(struct bounds bounds);
