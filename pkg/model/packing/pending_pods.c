#include "model/packing/pending_pods.h"

#include "base/timestamp.h"
#include "model/packing/layout.h"
#include "model/packing/refusals.h"

static bool is_expendable(const struct planner *planner, const struct sim_pod *pod) {
    return pod->facts->priority < planner->in.settings->expendable_priority;
}

static size_t reserve_room(struct planner *planner, struct sim_pod *pod) {
    size_t node = search_find_node(planner->sim, pod, 0);
    if (node != NO_NODE) sim_place(planner->sim, pod, node);
    return node;
}

static void reserve_for_leaving_nodes(struct planner *planner) {
    VEC_EACH (node, &planner->plan->nodes) {
        if (node->outcome != NODE_LEAVING) continue;
        VEC_EACH (pod, &node->pods) {
            struct known_pod known = {.meta = (*pod)->meta, .facts = (*pod)->facts};
            if (drain_role_of(known, planner->in.now) != DRAIN_EVICT) continue;
            node->pods_to_move++;
            const char *reason = node->budget_hold ? NULL : drain_budget_reason(&planner->drain_rules, known);
            if (reason) node->budget_hold = arena_printf(planner->arena, "pod %s %s", known.meta->key, reason);
            drain_spend_budget(&planner->drain_rules, known);
            if (!is_expendable(planner, *pod) && reserve_room(planner, *pod) == NO_NODE) node->lost_its_room = true;
        }
    }
}

/* Settles the pods that can never cause a scale-up. */
static bool is_set_aside(struct planner *planner, struct pod_plan *plan) {
    struct sim_pod *pod = plan->pod;
    const struct node_plan *nominated = planner_node(planner, pod->facts->nominated_node);
    if (is_expendable(planner, pod)) {
        pod_decide(plan, PENDING_IGNORED, "its priority is below expendable-pods-priority-cutoff");
    } else if (pod->facts->daemon) {
        pod_decide(plan, PENDING_IGNORED, "a DaemonSet's pod is for one node only");
    } else if (nominated && nominated->index != NO_NODE) {
        sim_place(planner->sim, pod, nominated->index);
        pod_decide(plan, PENDING_FITS,
                   arena_printf(planner->arena, "is preempting pods on node %s", nominated->node->meta.name));
    } else if (pod->volumes->impossible) {
        pod_decide(plan, PENDING_STUCK, pod->volumes->impossible);
    }
    return plan->reason != NULL;
}

static int64_t delay_of(const struct planner *planner, const struct pod_plan *pod) {
    return planner->plan->groups.len ? MAX(planner->in.settings->scale_up_delay, pod->pod->facts->scale_up_delay) : 0;
}

static bool is_young(const struct planner *planner, const struct pod_plan *pod) {
    int64_t delay = delay_of(planner, pod);
    return delay && planner->in.now < pod->pod->meta->created + delay;
}

/* Pods that the fewest groups could serve get the real room first. */
static void place_on_real_nodes(struct planner *planner, const batch_list *batches) {
    group_list groups = {0};
    VEC_EACH (group, &planner->plan->groups) *VEC_PUSH(planner->arena, &groups) = group;
    batch_list left = {0};
    batches_copy(planner->arena, &left, batches);
    batches_sort(planner, &left, &groups, planner->totals.of, ORDER_CONSTRAINED_FIRST);
    batches_place(planner, &left, NULL, NULL);
}

/* Records the pods that found a real node, sets the young aside, and leaves the rest in the batch. */
static void sort_out(struct planner *planner, struct pending_batch *batch, pod_plan_list *young) {
    if (batch->pods.items[0]->node != NO_NODE) refusals_note_fit(planner, batch);
    size_t kept = 0;
    VEC_EACH (pod, &batch->pods) {
        if ((*pod)->node != NO_NODE)
            layout_record(planner, *pod);
        else if (is_young(planner, *pod))
            *VEC_PUSH(planner->arena, young) = *pod;
        else
            batch->pods.items[kept++] = *pod;
    }
    batch->pods.len = kept;
}

struct pending_pods pending_pods_place(struct planner *planner) {
    struct arena *arena = planner->arena;
    VEC_EACH (pod, &planner->unbound)
        if ((*pod)->facts->stage == POD_STAGE_UNSCHEDULABLE) VEC_PUSH(arena, &planner->plan->pods)->pod = *pod;
    pod_plan_list candidates = {0};
    VEC_EACH (pod, &planner->plan->pods)
        if (!is_set_aside(planner, pod)) *VEC_PUSH(arena, &candidates) = pod;
    batch_list batches = batches_make(planner, &candidates);
    struct pending_pods pending = {.refused = refusals_take(planner, &batches)};
    VEC_EACH (pod, &candidates) (*pod)->node = NO_NODE;
    place_on_real_nodes(planner, &batches);
    VEC_EACH (batch, &batches) {
        sort_out(planner, batch, &pending.young);
        if (batch->pods.len) *VEC_PUSH(arena, &pending.waiting) = *batch;
    }
    return pending;
}

static void reserve_for_young_pod(struct planner *planner, struct pod_plan *pod) {
    pod->node = reserve_room(planner, pod->pod);
    if (pod->node != NO_NODE) {
        layout_record(planner, pod);
        if (pod->outcome == PENDING_GETS_NODE) pod->outcome = PENDING_AWAITS_NODE;
        return;
    }
    int64_t delay = delay_of(planner, pod);
    pod_decide(pod, PENDING_DEFERRED,
               arena_printf(planner->arena, "is younger than its scale-up delay of %s", duration_text(delay).text));
    planner->plan->next_pass = MIN(planner->plan->next_pass, pod->pod->meta->created + delay);
}

void pending_pods_reserve(struct planner *planner, const struct pending_pods *pending) {
    VEC_EACH (pod, &pending->young) reserve_for_young_pod(planner, *pod);
    VEC_EACH (pod, &planner->unbound)
        if ((*pod)->facts->stage == POD_STAGE_NEW && !(*pod)->facts->daemon && !is_expendable(planner, *pod))
            reserve_room(planner, *pod);
    reserve_for_leaving_nodes(planner);
}
