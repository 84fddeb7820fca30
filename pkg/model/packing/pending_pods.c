#include "model/packing/pending_pods.h"

#include "base/timestamp.h"

/* Pods of one burst are given this long to arrive, so that they are packed together. */
#define BATCH_TIME (2 * TIME_SECOND)

static bool is_expendable(const struct planner *planner, const struct sim_pod *pod) {
    return pod->facts->priority < planner->in.settings->expendable_priority;
}

static bool reserve_room(struct planner *planner, struct sim_pod *pod) {
    size_t node = search_find_node(planner->sim, pod, 0);
    if (node != NO_NODE) sim_place(planner->sim, pod, node);
    return node != NO_NODE;
}

static void reserve_for_leaving_nodes(struct planner *planner) {
    VEC_EACH (node, &planner->plan->nodes) {
        if (node->outcome != NODE_LEAVING) continue;
        VEC_EACH (pod, &node->pods) {
            struct known_pod known = {(*pod)->meta, (*pod)->facts};
            if (drain_role_of(known, planner->in.now) != DRAIN_EVICT) continue;
            node->pods_to_move++;
            const char *reason = node->budget_hold ? NULL : drain_budget_reason(&planner->drain_rules, known);
            if (reason) node->budget_hold = arena_printf(planner->arena, "pod %s %s", known.meta->key, reason);
            drain_spend_budget(&planner->drain_rules, known);
            if (!is_expendable(planner, *pod) && !reserve_room(planner, *pod)) node->lost_its_room = true;
        }
    }
}

static void decide(struct pod_plan *pod, enum pending_outcome outcome, const char *reason) {
    pod->outcome = outcome;
    pod->reason = reason;
}

bool pending_pod_place(struct planner *planner, struct pod_plan *pod) {
    size_t node = search_find_node(planner->sim, pod->pod, 0);
    if (node == NO_NODE) return false;
    sim_place(planner->sim, pod->pod, node);
    if (node >= planner->simulated.len) {
        pod->group = planner->new_nodes.items[node - planner->simulated.len];
        decide(pod, PENDING_AWAITS_NODE, pod->group->awaiting_reason);
        return true;
    }
    const char *name = planner->simulated.items[node]->node->meta.name, *unknown = fit_unknown(pod->pod);
    decide(pod, PENDING_FITS,
           unknown ? arena_printf(planner->arena, "fits node %s, apart from what is unknown: %s", name, unknown)
                   : arena_printf(planner->arena, "fits node %s", name));
    return true;
}

/* Settles the pods that can never cause a scale-up. */
static bool is_set_aside(struct planner *planner, struct pod_plan *plan) {
    struct sim_pod *pod = plan->pod;
    const struct node_plan *nominated = planner_node(planner, pod->facts->nominated_node);
    if (is_expendable(planner, pod)) {
        decide(plan, PENDING_IGNORED, "its priority is below expendable-pods-priority-cutoff");
    } else if (pod->facts->daemon) {
        decide(plan, PENDING_IGNORED, "a DaemonSet's pod is for one node only");
    } else if (nominated && nominated->index != NO_NODE) {
        sim_place(planner->sim, pod, nominated->index);
        decide(plan, PENDING_FITS,
               arena_printf(planner->arena, "is preempting pods on node %s", nominated->node->meta.name));
    } else if (pod->volumes->impossible) {
        decide(plan, PENDING_STUCK, pod->volumes->impossible);
    }
    return plan->reason != NULL;
}

static void defer(struct planner *planner, struct pod_plan *pod, int64_t until, const char *reason) {
    decide(pod, PENDING_DEFERRED, reason);
    planner->plan->next_pass = MIN(planner->plan->next_pass, until);
}

static pod_plan_list without_the_young(struct planner *planner, pod_plan_list pods) {
    pod_plan_list old = {0};
    int64_t now = planner->in.now, oldest = TIME_NEVER;
    VEC_EACH (pod, &pods) {
        int64_t created = (*pod)->pod->meta->created;
        int64_t delay = MAX(planner->in.settings->scale_up_delay, (*pod)->pod->facts->scale_up_delay);
        if (delay && now < created + delay) {
            defer(planner, *pod, created + delay,
                  arena_printf(planner->arena, "is younger than its scale-up delay of %s", duration_text(delay).text));
            continue;
        }
        oldest = MIN(oldest, created);
        *VEC_PUSH(planner->arena, &old) = *pod;
    }
    if (!old.len || now >= oldest + BATCH_TIME) return old;
    VEC_EACH (pod, &old) defer(planner, *pod, oldest + BATCH_TIME, "is new; waiting a moment for more pods");
    return (pod_plan_list){0};
}

static int compare_weights(const void *left, const void *right) {
    const struct pod_plan *a = *(struct pod_plan *const *)left, *b = *(struct pod_plan *const *)right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    return a < b ? -1 : a > b;
}

void pending_pods_sort(pod_plan_list *pods, const int64_t *node_size) {
    VEC_EACH (pod, pods) {
        (*pod)->weight = 0;
        RESOURCE_EACH (r) (*pod)->weight += (double)(*pod)->pod->facts->requests.of[r] / (double)MAX(node_size[r], 1);
    }
    size_t sorted = 1; /* groups of one machine type want the same order, round after round */
    while (sorted < pods->len &&
           compare_weights((const void *)&pods->items[sorted - 1], (const void *)&pods->items[sorted]) < 0)
        sorted++;
    if (sorted < pods->len) VEC_SORT(pods, compare_weights);
}

/* The pods must fill the upcoming nodes as well as they did in the estimate, or more nodes would be bought for them: so
 * they are taken in the same order, largest first. */
static void sort_for_upcoming_nodes(struct planner *planner, pod_plan_list *pods) {
    const struct group_plan *largest = NULL;
    VEC_EACH (group, &planner->plan->groups)
        if (group->template && group->upcoming > (largest ? largest->upcoming : 0)) largest = group;
    pending_pods_sort(pods, largest ? largest->template->allocatable.of : planner->totals.of);
}

pod_plan_list pending_pods_place(struct planner *planner) {
    struct arena *arena = planner->arena;
    VEC_EACH (group, &planner->plan->groups)
        group->awaiting_reason = arena_printf(arena, "fits a node that is on its way in group %s", group->group->name);
    VEC_EACH (pod, &planner->unbound)
        if ((*pod)->facts->stage == POD_STAGE_UNSCHEDULABLE) VEC_PUSH(arena, &planner->plan->pods)->pod = *pod;
    pod_plan_list candidates = {0}, unplaced = {0};
    VEC_EACH (pod, &planner->plan->pods)
        if (!is_set_aside(planner, pod)) *VEC_PUSH(arena, &candidates) = pod;
    sort_for_upcoming_nodes(planner, &candidates);
    VEC_EACH (pod, &candidates)
        if (!pending_pod_place(planner, *pod)) *VEC_PUSH(arena, &unplaced) = *pod;
    VEC_EACH (pod, &planner->unbound)
        if ((*pod)->facts->stage == POD_STAGE_NEW && !(*pod)->facts->daemon && !is_expendable(planner, *pod))
            reserve_room(planner, *pod);
    reserve_for_leaving_nodes(planner);
    return planner->plan->groups.len ? without_the_young(planner, unplaced) : unplaced;
}
