#include "nodes/removal_set.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"

#define LONGEST_STEP_GAP TIME_SECOND
#define FIRST_CONCLUSION_GAP (TIME_SECOND / 10)
#define LONGEST_CONCLUSION_GAP (30 * TIME_SECOND)
enum { CANCEL_ATTEMPTS = 4 };

static struct node_removal *add(struct removal_set *removals, const char *machine_id, const struct node *node,
                                enum removal_stage stage) {
    struct node_removal *removal = HEAP_NEW(struct node_removal);
    removal->machine_id = arena_text(&removal->arena, machine_id);
    removal->node = node ? arena_text(&removal->arena, node->meta.name) : "";
    removal->node_uid = node ? arena_text(&removal->arena, node->meta.uid) : "";
    removal->stage = stage;
    removal->started = clock_now();
    map_put(&removals->by_machine, removal->machine_id, removal);
    return removal;
}

static struct node_removal *start(struct removal_set *removals, struct arena *arena, const struct node_group *group,
                                  const struct group_machine *machine) {
    const char *id = provider_machine_id(arena, group, machine);
    if (map_get(&removals->by_machine, id)) return NULL;
    struct node_removal *removal = add(removals, id, machine->node, machine->node ? REMOVAL_MARKING : REMOVAL_DRAINING);
    removal->group_id = arena_text(&removal->arena, group->id);
    return removal;
}

void removal_set_take_over(struct removal_set *removals, const char *machine_id, const struct node *node) {
    if (!map_get(&removals->by_machine, machine_id))
        removal_give_up(add(removals, machine_id, node, REMOVAL_CONCLUDING), "it was interrupted");
}

static bool drop_removal(void *value, void *context) {
    struct node_removal *removal = value;
    const struct id_map *still_marked = context;
    /* A node keeps our mark until its machine is gone, and must not be taken over again meanwhile. */
    if (still_marked &&
        (removal->stage != REMOVAL_OVER || (removal->shrunk && id_map_find(still_marked, "", removal->machine_id))))
        return false;
    arena_release(&removal->arena);
    free(removal);
    return true;
}

static void take_over_leftovers(struct removal_set *removals, struct arena *arena,
                                const struct cluster_snapshot *snapshot) {
    struct id_map marked = {0};
    VEC_EACH (node, &snapshot->nodes)
        if (*(*node)->removal) id_map_at(arena, &marked, id_of_name("", (*node)->removal))->value = (void *)*node;
    map_drop_if(&removals->by_machine, drop_removal, &marked);
    VEC_EACH (node, &snapshot->nodes)
        if (*(*node)->removal) removal_set_take_over(removals, (*node)->removal, *node);
    VEC_EACH (group, &snapshot->groups)
        VEC_EACH (machine, &group->machines)
            if (machine->marked_by_us && !machine->deleting)
                removal_set_take_over(removals, provider_machine_id(arena, group, machine), machine->node);
}

void removal_set_begin(struct removal_set *removals, struct arena *arena, const struct cluster_snapshot *snapshot,
                       const struct packing_plan *plan) {
    take_over_leftovers(removals, arena, snapshot);
    VEC_EACH (node, &plan->nodes) {
        struct node_removal *removal =
            node->outcome == NODE_REMOVE ? start(removals, arena, node->group->group, node->machine) : NULL;
        if (!removal) continue;
        removal->occupied = node->pods_to_move > 0;
        removals->timers->last_removal = clock_wall();
        events_post(removals->events, &kube_nodes,
                    &(struct record){.namespace = "", .name = removal->node, .uid = removal->node_uid}, EVENT_NORMAL,
                    removal->occupied ? "ScaleDown" : "ScaleDownEmpty", "removing it from group %s: %s",
                    node->group->group->name, node->reason);
    }
    VEC_EACH (group, &plan->groups)
        VEC_EACH (machine, &group->abandon)
            if (start(removals, arena, group->group, *machine))
                log_warning("removing machine %s of group %s, which never became a node", (*machine)->name,
                            group->group->name);
}

static bool is_active(const struct node_removal *removal) { return removal->stage != REMOVAL_OVER; }

int64_t removal_set_advance(struct removal_set *removals, const struct settings *settings,
                            const struct cluster_snapshot *snapshot, const struct packing_plan *plan) {
    struct arena arena = {0};
    int64_t next = TIME_NEVER;
    MAP_EACH (entry, &removals->by_machine) {
        struct node_removal *removal = entry->value;
        if (!plan && removal->stage < REMOVAL_CONCLUDING) removal_give_up(removal, "the cluster is out of view");
        if (plan && plan->frozen && removal->stage < REMOVAL_CONCLUDING) removal_give_up(removal, plan->frozen);
        if (is_active(removal) && removal->due <= clock_now() && !task_stopping()) {
            removal_take_step(&(struct removal_step){.removals = removals,
                                                     .removal = removal,
                                                     .arena = &arena,
                                                     .settings = settings,
                                                     .snapshot = snapshot,
                                                     .plan = plan});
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

void removal_set_cancel(struct removal_set *removals, const char *why) {
    struct arena arena = {0};
    for (int attempt = 0; attempt < CANCEL_ATTEMPTS; attempt++) {
        MAP_EACH (entry, &removals->by_machine) {
            struct node_removal *removal = entry->value;
            if (!is_active(removal) || (removal->shrunk && attempt)) continue;
            removal_give_up(removal, why);
            removal_take_step(&(struct removal_step){.removals = removals, .removal = removal, .arena = &arena});
            arena_reset(&arena);
        }
    }
    arena_release(&arena);
}

void removal_set_count(const struct removal_set *removals, int64_t *active, int64_t *drains) {
    *active = *drains = 0;
    MAP_EACH (entry, &removals->by_machine) {
        const struct node_removal *removal = entry->value;
        *active += is_active(removal) && *removal->node;
        *drains += is_active(removal) && removal->occupied && !removal->shrunk;
    }
}

bool removal_set_is_busy(const struct removal_set *removals) {
    MAP_EACH (entry, &removals->by_machine)
        if (((const struct node_removal *)entry->value)->stage < REMOVAL_CONCLUDING) return true;
    return false;
}

void removal_set_release(struct removal_set *removals) {
    map_drop_if(&removals->by_machine, drop_removal, NULL);
    map_release(&removals->by_machine);
}
