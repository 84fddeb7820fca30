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

struct unneeded_node *timers_of_unneeded(struct node_timers *timers, const char *name, int64_t now) {
    struct unneeded_node *node = map_get(&timers->unneeded, name);
    if (!node) {
        node = HEAP_NEW_NAMED(struct unneeded_node, name, name);
        node->since = now;
        map_put(&timers->unneeded, node->name, node);
    }
    node->seen = true;
    return node;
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

static bool drop_node(void *entry, UNUSED void *context) {
    return drop_unless_seen(entry, &((struct unneeded_node *)entry)->seen);
}

void timers_sweep(struct node_timers *timers) {
    map_drop_if(&timers->groups, drop_group, NULL);
    map_drop_if(&timers->unneeded, drop_node, NULL);
}

static void shift(int64_t *time, int64_t step) {
    if (*time) *time += step;
}

void timers_shift(struct node_timers *timers, int64_t step) {
    shift(&timers->last_add, step);
    shift(&timers->last_removal, step);
    shift(&timers->last_failure, step);
    MAP_EACH (entry, &timers->unneeded) shift(&((struct unneeded_node *)entry->value)->since, step);
    MAP_EACH (entry, &timers->groups) {
        struct group_timers *group = entry->value;
        shift(&group->backoff.until, step);
        shift(&group->backoff.failed, step);
        shift(&group->short_since, step);
        shift(&group->guard.reset_at, step);
        for (size_t i = 0; i < SCALE_MAX_RESTORES; i++) shift(&group->guard.restores[i], step);
    }
}

void timers_forget_unneeded(struct node_timers *timers) {
    MAP_EACH (entry, &timers->unneeded) free(entry->value);
    map_release(&timers->unneeded);
}

void timers_release(struct node_timers *timers) {
    MAP_EACH (entry, &timers->groups) free(entry->value);
    map_release(&timers->groups);
    timers_forget_unneeded(timers);
    *timers = (struct node_timers){0};
}
