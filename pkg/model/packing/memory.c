#include "model/packing/memory.h"

void backoff_fail(struct backoff *backoff, const struct settings *settings, int64_t now) {
    if (!backoff->length || now - backoff->failed > settings->backoff_reset)
        backoff->length = settings->first_backoff;
    else if (now >= backoff->until) /* machines that were ordered together fail together: that is one failure */
        backoff->length = MAX(MIN(backoff->length * 2, settings->longest_backoff), settings->first_backoff);
    backoff->failed = now;
    backoff->until = now + backoff->length;
}

struct group_memory *memory_group(struct node_memory *memory, const char *id) {
    struct group_memory *group = map_get(&memory->groups, id);
    if (!group) {
        group = HEAP_NEW_NAMED(struct group_memory, id, id);
        map_put(&memory->groups, group->id, group);
    }
    group->seen = true;
    return group;
}

struct unneeded_node *memory_unneeded(struct node_memory *memory, const char *name, int64_t now) {
    struct unneeded_node *node = map_get(&memory->unneeded, name);
    if (!node) {
        node = HEAP_NEW_NAMED(struct unneeded_node, name, name);
        node->since = now;
        map_put(&memory->unneeded, node->name, node);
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
    return drop_unless_seen(entry, &((struct group_memory *)entry)->seen);
}

static bool drop_node(void *entry, UNUSED void *context) {
    return drop_unless_seen(entry, &((struct unneeded_node *)entry)->seen);
}

void memory_sweep(struct node_memory *memory) {
    map_drop_if(&memory->groups, drop_group, NULL);
    map_drop_if(&memory->unneeded, drop_node, NULL);
}

static void shift(int64_t *time, int64_t step) {
    if (*time) *time += step;
}

void memory_shift(struct node_memory *memory, int64_t step) {
    shift(&memory->last_add, step);
    shift(&memory->last_removal, step);
    shift(&memory->last_failure, step);
    MAP_EACH (entry, &memory->unneeded) shift(&((struct unneeded_node *)entry->value)->since, step);
    MAP_EACH (entry, &memory->groups) {
        struct group_memory *group = entry->value;
        shift(&group->backoff.until, step);
        shift(&group->backoff.failed, step);
        shift(&group->short_since, step);
        shift(&group->guard.reset_at, step);
        for (size_t i = 0; i < SCALE_MAX_RESTORES; i++) shift(&group->guard.restores[i], step);
    }
}

void memory_drop_timers(struct node_memory *memory) {
    MAP_EACH (entry, &memory->unneeded) free(entry->value);
    map_release(&memory->unneeded);
}

void memory_release(struct node_memory *memory) {
    MAP_EACH (entry, &memory->groups) free(entry->value);
    map_release(&memory->groups);
    memory_drop_timers(memory);
    *memory = (struct node_memory){0};
}
