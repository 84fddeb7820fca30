#include "model/packing/scale_down.h"

#include "base/timestamp.h"

static double share(int64_t part, int64_t whole) { return whole > 0 ? (double)part / (double)whole : 1; }

void scale_down_measure(struct planner *planner, struct node_plan *node) {
    const struct settings *settings = planner->in.settings;
    const struct resource_list *allocatable = &node->node->allocatable;
    VEC_EACH (other, &allocatable->others) {
        if (!other->amount || !resource_is_accelerator(other->name)) continue;
        node->utilization = share(resource_list_other(&node->requested, other->name), other->amount);
        node->busiest = other->name;
        return;
    }
    int64_t ignored[RESOURCE_COUNT] = {0};
    VEC_EACH (pod, &node->pods) {
        const struct pod_scheduling *facts = (*pod)->facts;
        if ((facts->daemon && settings->ignore_daemon_utilization) ||
            (facts->mirror && settings->ignore_mirror_utilization))
            RESOURCE_EACH (r) ignored[r] += facts->requests.of[r];
    }
    RESOURCE_EACH (r) {
        double used = share(node->requested.of[r] - ignored[r], allocatable->of[r] - ignored[r]);
        if (node->busiest && used <= node->utilization) continue;
        node->utilization = used;
        node->busiest = resource_name(r);
    }
}

static double threshold_of(const struct planner *planner, const struct node_plan *node) {
    const struct group_overrides *overrides = &node->group->group->overrides;
    bool gpu = resource_is_accelerator(node->busiest);
    double own = gpu ? overrides->gpu_utilization_threshold : overrides->utilization_threshold;
    if (own >= 0) return own;
    return gpu ? planner->in.settings->gpu_utilization_threshold : planner->in.settings->utilization_threshold;
}

static const char *size_reason(struct planner *planner, const struct node_plan *node) {
    const struct node_group *group = node->group->group;
    int64_t staying = MIN(group->size, node->group->ready + node->group->unready) - node->group->unneeded;
    if (staying <= group->min)
        return arena_printf(planner->arena, "its group needs it for its minimum of %ld", group->min);
    if (staying == 1 && !group->description)
        return "it is the last of a group that has no capacity annotations to grow from zero";
    RESOURCE_EACH (r)
        if (planner->totals.of[r] - node->node->allocatable.of[r] < planner->total_bounds[r].min)
            return arena_printf(planner->arena, "the cluster needs it for the minimum in %s", total_setting_name(r));
    return NULL;
}

static const char *node_reason(struct planner *planner, const struct node_plan *node) {
    if (!planner->in.settings->scale_down) return "scale-down-enabled is false";
    if (planner->plan->halted) return planner->plan->halted;
    if (node->node->scale_down_disabled) return "it is annotated scale-down-disabled";
    if (text_equal(node->node->meta.name, planner->in.snapshot->leader_node)) return "the controller runs on it";
    if (node->group->group->cannot_shrink) return node->group->group->cannot_shrink;
    return size_reason(planner, node);
}

static const char *about_pod(struct planner *planner, const struct sim_pod *pod, const char *what) {
    return arena_printf(planner->arena, "pod %s %s", pod->meta->key, what);
}

static struct known_pod known(const struct sim_pod *pod) {
    return (struct known_pod){.meta = pod->meta, .facts = pod->facts};
}

static const char *pod_reason(struct planner *planner, const struct sim_pod *pod) {
    const char *reason = drain_blocking_reason(&planner->drain_rules, known(pod));
    if (!reason) reason = drain_budget_reason(&planner->drain_rules, known(pod));
    if (!reason && fit_unknown(pod))
        reason = arena_printf(planner->arena, "depends on what is unknown: %s", fit_unknown(pod));
    return reason ? about_pod(planner, pod, reason) : NULL;
}

/* Pods that are hard to place go first, so that a hopeless trial ends early. Those that follow others go last. */
enum { RANK_COUNT = 3 };
static int rank_of(const struct sim_pod *pod) {
    const struct pod_rules *rules = pod->facts->rules;
    if (rules->affinity.len) return 2;
    return rules->ports.len || rules->anti_affinity.len || rules->claims.len ? 0 : 1;
}

static const char *move_pods(struct planner *planner, const sim_pod_list *pods) {
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        VEC_EACH (each, pods) {
            struct sim_pod *pod = *each;
            if (rank_of(pod) != rank || pod->facts->priority < planner->in.settings->expendable_priority) continue;
            size_t target = search_find_node(planner->sim, pod, 0);
            if (target != NO_NODE) {
                sim_place(planner->sim, pod, target);
                continue;
            }
            if (!planner->in.explain) return about_pod(planner, pod, "fits no other node");
            return about_pod(planner, pod,
                             arena_printf(planner->arena, "fits no other node (%s)", fit_explain(planner->sim, pod)));
        }
    }
    return NULL;
}

/* A pod that the simulation has put on the node, and that is not really there yet. */
static const struct sim_pod *expected_pod(const struct planner *planner, const struct node_plan *node) {
    const sim_pod_list *pods = &planner->sim->nodes.items[node->index].pods;
    const struct sim_pod *last = pods->len ? pods->items[pods->len - 1] : NULL;
    return last && !last->facts->daemon && !text_equal(last->bound_to, node->node->meta.name) ? last : NULL;
}

/* On success the node stays withdrawn and its pods moved, so that the next trial cannot count on the same room. */
static const char *try_to_empty(struct planner *planner, struct node_plan *node) {
    sim_pod_list *moving = &planner->moving;
    moving->len = 0;
    VEC_EACH (pod, &node->pods) {
        if (drain_role_of(known(*pod), planner->in.now) != DRAIN_EVICT) continue;
        const char *reason = pod_reason(planner, *pod);
        if (reason) return reason;
        *VEC_PUSH(planner->arena, moving) = *pod;
    }
    const struct sim_pod *expected = expected_pod(planner, node);
    if (expected)
        return about_pod(planner, expected,
                         expected->facts->stage == POD_STAGE_BOUND ? "is to move here" : "is about to start here");

    size_t mark = sim_mark(planner->sim);
    sim_withdraw(planner->sim, node->index);
    const char *failure = move_pods(planner, moving);
    if (failure) {
        planner_undo(planner, mark);
        return failure;
    }
    VEC_EACH (pod, moving) drain_spend_budget(&planner->drain_rules, known(*pod));
    node->pods_to_move = (int64_t)moving->len;
    node->group->unneeded++;
    totals_add(&planner->totals, node->node, -1);
    return NULL;
}

/* Why no removal may start now, or NULL. */
static const char *cool_down(struct planner *planner) {
    const struct settings *settings = planner->in.settings;
    const struct node_timers *timers = planner->in.timers;
    if (planner->plan->frozen) return planner->plan->frozen;
    VEC_EACH (group, &planner->plan->groups)
        if (group->increase) return "a scale-up is starting";
    const struct {
        int64_t since, length;
        const char *after;
    } waits[] = {{.since = timers->last_add, .length = settings->delay_after_add, .after = "a scale-up"},
                 {.since = timers->last_failure, .length = settings->delay_after_failure, .after = "a failed removal"},
                 {.since = timers->last_removal, .length = settings->delay_after_delete, .after = "a removal"}};
    for (size_t i = 0; i < COUNT(waits); i++) {
        int64_t left = waits[i].since + waits[i].length - planner->in.now;
        if (waits[i].since && left > 0)
            return arena_printf(planner->arena, "cooling down for %s after %s", age_text(left).text, waits[i].after);
    }
    return NULL;
}

static void schedule_removal(struct planner *planner, struct node_plan *node, const char *cooling) {
    const struct settings *settings = planner->in.settings;
    const struct group_overrides *overrides = &node->group->group->overrides;
    int64_t now = planner->in.now,
            age = now - timers_keep(&planner->in.timers->unneeded, node->node->meta.name, now)->since;
    int64_t required = node->node->ready ? group_time(overrides->unneeded_time, settings->unneeded_time)
                                         : group_time(overrides->unready_time, settings->unready_time);
    const char *wait = cooling;
    if (age < required && !planner->plan->frozen)
        wait = arena_printf(planner->arena, "goes in %s", age_text(required - age).text);
    else if (!wait && node->group->group->settling)
        wait = "its group is changing size";
    else if (!wait && (planner->in.removals >= settings->max_removals ||
                       (node->pods_to_move && planner->in.drains >= settings->max_drains)))
        wait = "waiting for other removals";
    node->outcome = wait ? NODE_UNNEEDED : NODE_REMOVE;
    planner->in.removals += !wait;
    planner->in.drains += !wait && node->pods_to_move;
    node->reason = arena_printf(planner->arena, "%s for %s, with %s at %.0f%% and %ld pod%s to move%s%s",
                                node->node->ready ? "unneeded" : "unready", age_text(age).text, node->busiest,
                                node->utilization * PERCENT, node->pods_to_move, plural(node->pods_to_move),
                                wait ? "; " : "", wait ? wait : "");
}

static void decide_node(struct planner *planner, struct node_plan *node, const char *cooling) {
    double threshold = threshold_of(planner, node);
    if (node->node->ready && node->utilization > threshold) {
        node->reason = arena_printf(planner->arena, "%s is %.0f%% requested, above the threshold of %g%%",
                                    node->busiest, node->utilization * PERCENT, threshold * PERCENT);
        return;
    }
    node->outcome = NODE_HELD;
    node->reason = node_reason(planner, node);
    if (!node->reason) node->reason = try_to_empty(planner, node);
    if (!node->reason) schedule_removal(planner, node, cooling);
}

static const char *standing_reason(struct planner *planner, const struct node_plan *node) {
    if (node->outcome == NODE_STARTING) return "not ready yet";
    if (node->outcome == NODE_UNMANAGED)
        return node->group ? arena_printf(planner->arena, "its group is skipped: %s", node->group->group->skipped)
                           : "in no node group of Cluster API";
    if (node->machine && node->machine->deleting) return "its machine is being deleted";
    if (!*node->node->removal) return "another program is removing it";
    return arena_printf(planner->arena, "draining, with %ld pod%s left%s%s", node->pods_to_move,
                        plural(node->pods_to_move), node->budget_hold ? "; " : "", text_or(node->budget_hold, ""));
}

void scale_down_plan(struct planner *planner) {
    /* A node that does not exist yet is no place to move a running pod to. */
    for (size_t i = planner->simulated.len; i < planner->sim->nodes.len; i++) sim_withdraw(planner->sim, i);
    const char *cooling = cool_down(planner);
    for (size_t i = planner->simulated.len; i-- > 0;)
        if (planner->simulated.items[i]->outcome == NODE_NEEDED)
            decide_node(planner, planner->simulated.items[i], cooling);
    VEC_EACH (node, &planner->plan->nodes)
        if (!node->reason) node->reason = standing_reason(planner, node);
}
