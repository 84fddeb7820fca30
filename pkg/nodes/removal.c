#include "nodes/removal.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"

#define LONGEST_STEP_GAP TIME_SECOND
#define FIRST_CONCLUSION_GAP (TIME_SECOND / 10)
#define LONGEST_CONCLUSION_GAP (30 * TIME_SECOND)
enum { CANCEL_ATTEMPTS = 4 };

static struct removal *add(struct remover *remover, const char *machine_id, const struct node *node,
                           enum removal_stage stage) {
    struct removal *removal = HEAP_NEW(struct removal);
    removal->machine_id = arena_text(&removal->arena, machine_id);
    removal->node = node ? arena_text(&removal->arena, node->meta.name) : "";
    removal->node_uid = node ? arena_text(&removal->arena, node->meta.uid) : "";
    removal->stage = stage;
    removal->started = clock_now();
    map_put(&remover->removals, removal->machine_id, removal);
    return removal;
}

static struct removal *start(struct remover *remover, struct arena *arena, const struct node_group *group,
                             const struct machine *machine) {
    const char *id = provider_machine_id(arena, group, machine);
    if (map_get(&remover->removals, id)) return NULL;
    struct removal *removal = add(remover, id, machine->node, machine->node ? REMOVAL_MARKING : REMOVAL_DRAINING);
    removal->group_id = arena_text(&removal->arena, group->id);
    return removal;
}

void remover_take_over(struct remover *remover, const char *machine_id, const struct node *node) {
    if (!map_get(&remover->removals, machine_id))
        removal_give_up(add(remover, machine_id, node, REMOVAL_CONCLUDING), "it was interrupted");
}

static bool drop_removal(void *value, void *context) {
    struct removal *removal = value;
    const struct id_map *still_marked = context;
    /* A node keeps our mark until its machine is gone, and must not be taken over again meanwhile. */
    if (still_marked &&
        (removal->stage != REMOVAL_OVER || (removal->shrunk && world_find(still_marked, "", removal->machine_id))))
        return false;
    arena_release(&removal->arena);
    free(removal);
    return true;
}

static void take_over_leftovers(struct remover *remover, struct arena *arena, const struct world *world) {
    struct id_map marked = {0};
    VEC_EACH (node, &world->nodes)
        if (*(*node)->removal) id_map_at(arena, &marked, world_key("", (*node)->removal))->value = (void *)*node;
    map_drop_if(&remover->removals, drop_removal, &marked);
    VEC_EACH (node, &world->nodes)
        if (*(*node)->removal) remover_take_over(remover, (*node)->removal, *node);
    VEC_EACH (group, &world->groups)
        VEC_EACH (machine, &group->machines)
            if (machine->marked_by_us && !machine->deleting)
                remover_take_over(remover, provider_machine_id(arena, group, machine), machine->node);
}

void remover_begin(struct remover *remover, struct arena *arena, const struct world *world, const struct plan *plan) {
    take_over_leftovers(remover, arena, world);
    VEC_EACH (node, &plan->nodes) {
        struct removal *removal =
            node->outcome == NODE_REMOVE ? start(remover, arena, node->group->group, node->machine) : NULL;
        if (!removal) continue;
        removal->occupied = node->pods_to_move > 0;
        remover->memory->last_removal = clock_wall();
        events_post(remover->events, &kube_nodes,
                    &(struct record){.namespace = "", .name = removal->node, .uid = removal->node_uid}, EVENT_NORMAL,
                    removal->occupied ? "ScaleDown" : "ScaleDownEmpty", "removing it from group %s: %s",
                    node->group->group->name, node->reason);
    }
    VEC_EACH (group, &plan->groups)
        VEC_EACH (machine, &group->abandon)
            if (start(remover, arena, group->group, *machine))
                log_warning("removing machine %s of group %s, which never became a node", (*machine)->name,
                            group->group->name);
}

static bool is_active(const struct removal *removal) { return removal->stage != REMOVAL_OVER; }

int64_t remover_advance(struct remover *remover, const struct settings *settings, const struct world *world,
                        const struct plan *plan) {
    struct arena arena = {0};
    int64_t next = TIME_NEVER;
    MAP_EACH (entry, &remover->removals) {
        struct removal *removal = entry->value;
        if (!plan && removal->stage < REMOVAL_CONCLUDING) removal_give_up(removal, "the cluster is out of view");
        if (is_active(removal) && removal->due <= clock_now() && !task_stopping()) {
            removal_take_step(&(struct removal_step){remover, removal, &arena, settings, world, plan});
            int64_t gap = removal->stage == REMOVAL_CONCLUDING
                              ? backoff_delay(removal->waits++, FIRST_CONCLUSION_GAP, LONGEST_CONCLUSION_GAP)
                              : MIN(settings->scan_interval, LONGEST_STEP_GAP);
            removal->due = MAX(removal->due, clock_now() + gap);
            arena_reset(&arena);
        }
        if (is_active(removal)) next = MIN(next, removal->due);
    }
    arena_release(&arena);
    return next;
}

void remover_cancel(struct remover *remover, const char *why) {
    struct arena arena = {0};
    for (int attempt = 0; attempt < CANCEL_ATTEMPTS; attempt++) {
        MAP_EACH (entry, &remover->removals) {
            struct removal *removal = entry->value;
            if (!is_active(removal) || (removal->shrunk && attempt)) continue;
            removal_give_up(removal, why);
            removal_take_step(&(struct removal_step){remover, removal, &arena});
            arena_reset(&arena);
        }
    }
    arena_release(&arena);
}

void remover_count(const struct remover *remover, int64_t *removals, int64_t *drains) {
    *removals = *drains = 0;
    MAP_EACH (entry, &remover->removals) {
        const struct removal *removal = entry->value;
        *removals += is_active(removal) && *removal->node;
        *drains += is_active(removal) && removal->occupied && !removal->shrunk;
    }
}

bool remover_is_busy(const struct remover *remover) {
    MAP_EACH (entry, &remover->removals)
        if (((const struct removal *)entry->value)->stage < REMOVAL_CONCLUDING) return true;
    return false;
}

void remover_release(struct remover *remover) {
    map_drop_if(&remover->removals, drop_removal, NULL);
    map_release(&remover->removals);
}
