#include "model/packing/timers.h"

void group_backoff_fail(struct group_backoff *backoff, const struct settings *settings, int64_t now) {
    if (!backoff->length || now - backoff->failed > settings->backoff_reset)
        backoff->length = settings->first_backoff;
    else if (now >= backoff->until) /* machines that were ordered together fail together: that is one failure */
        backoff->length = MAX(MIN(backoff->length * 2, settings->longest_backoff), settings->first_backoff);
    backoff->failed = now;
    backoff->until = now + backoff->length;
}

struct group_timers *timers_of_group(struct node_timers *timers, const char *id) {
    struct group_timers *group = map_get(&timers->groups, id);
    if (!group) {
        group = HEAP_NEW_NAMED(struct group_timers, id, id);
        map_put(&timers->groups, group->id, group);
    }
    group->seen = true;
    return group;
}

struct named_timer *timers_keep(struct map *named, const char *name, int64_t now) {
    struct named_timer *timer = map_get(named, name);
    if (!timer) {
        timer = HEAP_NEW_NAMED(struct named_timer, name, name);
        timer->since = now;
        map_put(named, timer->name, timer);
    }
    timer->seen = true;
    return timer;
}

static bool drop_if_older(void *entry, void *time) {
    struct named_timer *timer = entry;
    timer->seen = timer->since > *(const int64_t *)time;
    if (timer->seen) return false;
    free(timer);
    return true;
}

void timers_keep_since(struct map *named, int64_t time) { map_drop_if(named, drop_if_older, &time); }

void timers_note_trial(struct node_timers *timers, const char *kind, int64_t now) {
    timers_keep(&timers->refusals[REFUSAL_TRIAL], kind, now)->since = now;
}

static bool drop_unless_seen(void *entry, bool *seen) {
    bool drop = !*seen;
    *seen = false;
    if (drop) free(entry);
    return drop;
}

static bool drop_group(void *entry, UNUSED void *context) {
    return drop_unless_seen(entry, &((struct group_timers *)entry)->seen);
}

static bool drop_named(void *entry, UNUSED void *context) {
    return drop_unless_seen(entry, &((struct named_timer *)entry)->seen);
}

void timers_sweep(struct node_timers *timers) {
    map_drop_if(&timers->groups, drop_group, NULL);
    map_drop_if(&timers->unneeded, drop_named, NULL);
    for (size_t i = 0; i < REFUSAL_TIMER_COUNT; i++) map_drop_if(&timers->refusals[i], drop_named, NULL);
}

static void shift(int64_t *time, int64_t step) {
    if (*time) *time += step;
}

static void shift_named(struct map *named, int64_t step) {
    MAP_EACH (entry, named) shift(&((struct named_timer *)entry->value)->since, step);
}

void timers_shift(struct node_timers *timers, int64_t step) {
    shift(&timers->last_add, step);
    shift(&timers->last_removal, step);
    shift(&timers->last_failure, step);
    shift_named(&timers->unneeded, step);
    for (size_t i = 0; i < REFUSAL_TIMER_COUNT; i++) shift_named(&timers->refusals[i], step);
    MAP_EACH (entry, &timers->groups) {
        struct group_timers *group = entry->value;
        shift(&group->backoff.until, step);
        shift(&group->backoff.failed, step);
        shift(&group->short_since, step);
        shift(&group->guard.reset_at, step);
        for (size_t i = 0; i < SCALE_MAX_RESTORES; i++) shift(&group->guard.restores[i], step);
    }
}

static void release_entries(struct map *map) {
    MAP_EACH (entry, map) free(entry->value);
    map_release(map);
}

void timers_forget_unneeded(struct node_timers *timers) {
    release_entries(&timers->unneeded);
    release_entries(&timers->refusals[REFUSAL_FITS]);
}

void timers_release(struct node_timers *timers) {
    release_entries(&timers->groups);
    release_entries(&timers->unneeded);
    for (size_t i = 0; i < REFUSAL_TIMER_COUNT; i++) release_entries(&timers->refusals[i]);
    *timers = (struct node_timers){0};
}
