#include "model/packing/group_health.h"

#include "base/timestamp.h"

static int64_t provision_time(const struct planner *planner, const struct node_group *group) {
    return group_time(group->overrides.provision_time, planner->in.settings->provision_time);
}

/* A node is Ready for a while before its device plugin offers the GPUs that it was bought for. */
static bool lacks_promised_device(const struct node_group *group, const struct node *node) {
    if (group->claimed_gpus) return false;
    if (group->description)
        VEC_EACH (promised, &group->description->allocatable.others)
            if (strchr(promised->name, '/') && promised->amount &&
                !resource_list_other(&node->allocatable, promised->name))
                return true;
    if (!labels_get(&node->meta.labels, "cluster-api/accelerator")) return false;
    VEC_EACH (other, &node->allocatable.others)
        if (resource_is_accelerator(other->name) && other->amount) return false;
    return true;
}

static void note_failure(struct group_plan *group, int64_t *newest, const struct group_machine *machine,
                         const char *failure) {
    if (machine->created <= group->timers->newest_failure) return;
    *newest = MAX(*newest, machine->created);
    group->failure = failure;
}

/* Returns whether the machine has a node that never became ready in time. */
static bool count_node(struct planner *planner, struct group_plan *group, const struct group_machine *machine) {
    struct node_plan *node = planner_node(planner, machine->node->meta.name);
    node->group = group;
    node->machine = machine;
    if (group->group->skipped) return false;
    bool ready = node->node->ready && !lacks_promised_device(group->group, node->node);
    VEC_EACH (taint, &node->node->taints) ready &= !taint_is_among(taint, &planner->in.settings->startup_taints);
    bool young = planner->in.now - (machine->created ? machine->created : node->node->meta.created) <
                 provision_time(planner, group->group);
    if (machine->deleting || node->node->leaving) {
        node->outcome = NODE_LEAVING;
        group->leaving++;
    } else if (!ready && young) {
        node->outcome = NODE_STARTING;
    } else {
        node->outcome = NODE_NEEDED;
        ++*(node->node->ready ? &group->ready : &group->unready);
        return !node->node->ready && !node->node->has_been_ready;
    }
    return false;
}

/* Returns how many machines make up the group's size. */
static int64_t count_machines(struct planner *planner, struct group_plan *plan) {
    const struct node_group *group = plan->group;
    int64_t timeout = provision_time(planner, group), newest = plan->timers->newest_failure, live = 0;
    const char *late = arena_printf(planner->arena, "a node was not ready within %s", duration_text(timeout).text);
    VEC_EACH (machine, &group->machines) {
        live += !machine->deleting;
        bool overdue = machine->created && planner->in.now - machine->created >= timeout;
        if (machine->node) {
            if (count_node(planner, plan, machine)) note_failure(plan, &newest, machine, late);
        } else if (machine->deleting || !(overdue || machine->failed)) {
            continue;
        } else if (machine->had_node) {
            plan->unready++; /* its Node was deleted, which is for a MachineHealthCheck to mend */
        } else {
            plan->unfulfilled++;
            note_failure(plan, &newest, machine, machine->failed ? "a machine failed" : late);
            *VEC_PUSH(planner->arena, &plan->abandon) = machine;
        }
    }
    plan->timers->newest_failure = newest;
    return live;
}

/* Size for which the provider creates no machine is a failure too, once the provision time has passed. */
static void count_shortfall(struct planner *planner, struct group_plan *plan, int64_t shortfall) {
    struct group_timers *timers = plan->timers;
    int64_t now = planner->in.now, timeout = provision_time(planner, plan->group);
    if (shortfall <= 0 || !timers->short_since) timers->short_since = shortfall > 0 ? now : 0;
    if (shortfall <= 0 || now - timers->short_since < timeout) return;
    plan->unfulfilled += shortfall;
    if (timers->backoff.failed < timers->short_since + timeout)
        plan->failure = arena_printf(planner->arena, "no machine was created within %s", duration_text(timeout).text);
    if (!plan->group->cannot_shrink) plan->excess = MAX(MIN(shortfall, plan->group->size - plan->group->min), 0);
}

static bool too_many_unready(const struct settings *settings, int64_t unready, int64_t all) {
    return unready > settings->ok_unready_count &&
           (double)unready * PERCENT > settings->max_unready_percentage * (double)all;
}

static const char *why_cannot_grow(struct planner *planner, const struct group_plan *plan, int64_t live) {
    const struct node_group *group = plan->group;
    int64_t backoff_left = plan->timers->backoff.until - planner->in.now;
    if (backoff_left > 0)
        return arena_printf(planner->arena, "backing off for %s after a failed scale-up", age_text(backoff_left).text);
    if (too_many_unready(planner->in.settings, plan->unready + plan->unfulfilled, MAX(live, group->size)))
        return arena_printf(planner->arena, "unhealthy, with %ld nodes unready or missing",
                            plan->unready + plan->unfulfilled);
    return live > group->size ? "still shrinking" : NULL;
}

static void count_group(struct planner *planner, struct group_plan *plan) {
    const struct node_group *group = plan->group;
    int64_t live = count_machines(planner, plan), draining = 0;
    if (group->skipped) {
        *plan = (struct group_plan){.group = group, .timers = plan->timers, .cannot_grow = group->skipped};
        return;
    }
    VEC_EACH (machine, &group->machines) draining += !machine->deleting && machine->node && machine->node->leaving;
    count_shortfall(planner, plan, group->size - live);
    plan->upcoming = MAX(group->size - plan->ready - plan->unready - plan->unfulfilled - draining, 0);
    int64_t spare = group->cannot_shrink ? 0 : MAX(group->size - plan->excess - draining - group->min, 0);
    plan->abandon.len = MIN(plan->abandon.len, (size_t)spare);
    if (plan->failure) group_backoff_fail(&plan->timers->backoff, planner->in.settings, planner->in.now);
    plan->cannot_grow = why_cannot_grow(planner, plan, live);
}

static const char *why_halted(struct planner *planner) {
    if (planner->in.snapshot->rival) return arena_printf(planner->arena, "%s is active", planner->in.snapshot->rival);
    int64_t unready = 0, all = (int64_t)planner->plan->nodes.len;
    VEC_EACH (node, &planner->plan->nodes)
        unready += !node->node->ready && node->outcome != NODE_STARTING && node->outcome != NODE_LEAVING;
    if (!too_many_unready(planner->in.settings, unready, all)) return NULL;
    return arena_printf(planner->arena, "the cluster is unhealthy: %ld of %ld nodes are unready", unready, all);
}

void group_health_assess(struct planner *planner) {
    struct packing_plan *plan = planner->plan;
    VEC_EACH (node, &plan->nodes) node->outcome = node->node->leaving ? NODE_LEAVING : NODE_UNMANAGED;
    plan->groups.items = ARENA_ARRAY(planner->arena, struct group_plan, planner->in.snapshot->groups.len);
    VEC_EACH (group, &planner->in.snapshot->groups) {
        struct group_plan *counted = &plan->groups.items[plan->groups.len++];
        *counted = (struct group_plan){.group = group, .timers = timers_of_group(planner->in.timers, group->id)};
        count_group(planner, counted);
    }
    plan->halted = why_halted(planner);
    if (!plan->halted && !plan->frozen) return;
    VEC_EACH (group, &plan->groups) {
        group->abandon.len = 0;
        group->excess = 0;
    }
}
