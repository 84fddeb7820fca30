#include "model/packing/scale_up.h"

#include "model/packing/layout.h"
#include "model/packing/node_template.h"
#include "model/packing/purchase.h"
#include "model/packing/refusals.h"

/* Pods of one burst are given this long to arrive, so that they are packed together. */
#define BURST_TIME (2 * TIME_SECOND)
enum { MAX_GROUPS_EXPLAINED = 8 };

/* Why the group does not grow for the pod; NULL if it could. */
static const char *why_not_grown(struct planner *planner, struct group_plan *group, struct sim_pod *pod) {
    if (group->group->skipped) return "skipped";
    if (!group->template) return group->cannot_grow;
    struct fit_reason reason = node_template_check(planner, group, pod);
    if (reason.what) return fit_reason_text(planner->arena, reason);
    if (group->cannot_grow) return group->cannot_grow;
    struct group_headroom room = planner_headroom(planner, group);
    return room.nodes ? NULL : arena_printf(planner->arena, "at %s", room.limit);
}

static void explain_stuck_pod(struct planner *planner, struct pod_plan *pod) {
    struct buf text = {0};
    size_t groups = 0;
    VEC_EACH (group, &planner->plan->groups) {
        const char *why = why_not_grown(planner, group, pod->pod);
        if (!why) {
            buf_release(&text);
            pod->outcome = PENDING_DEFERRED;
            pod->reason = "waits for the next pass";
            return;
        }
        if (++groups > MAX_GROUPS_EXPLAINED) continue;
        buf_separate(&text, "; ");
        buf_printf(&text, "%s: %s", group->group->name, why);
    }
    if (groups > MAX_GROUPS_EXPLAINED) buf_printf(&text, "; and %zu more groups", groups - MAX_GROUPS_EXPLAINED);
    if (!groups) buf_add_text(&text, "there is no node group");
    if (!groups && planner->in.explain)
        buf_printf(&text, ", and it fits no node (%s)", fit_explain(planner->sim, pod->pod));
    pod->outcome = PENDING_STUCK;
    pod->reason = arena_take(planner->arena, &text);
}

static void explain_the_rest(struct planner *planner, const batch_list *left, bool is_too_early) {
    VEC_EACH (batch, left) {
        struct pod_plan *first = batch->pods.items[0];
        if (is_too_early)
            pod_decide(first, PENDING_DEFERRED, "is new; waiting a moment for more pods");
        else if (planner->plan->halted)
            pod_decide(first, PENDING_STUCK, planner->plan->halted);
        else
            explain_stuck_pod(planner, first);
        VEC_EACH (pod, &batch->pods) pod_decide(*pod, first->outcome, first->reason);
    }
}

static void explain_increases(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (!group->increase) continue;
        int64_t pods = 0, size = group->group->size;
        const char *reason = arena_printf(planner->arena, "group %s grows from %ld to %ld", group->group->name, size,
                                          size + group->increase);
        VEC_EACH (pod, &planner->plan->pods) {
            if (pod->outcome != PENDING_GETS_NODE || pod->group != group) continue;
            if (!pod->is_refused) pod->reason = reason;
            pods++;
        }
        struct group_headroom room = planner_headroom(planner, group);
        group->increase_reason = arena_printf(planner->arena, "for %ld pending pod%s%s%s", pods, plural(pods),
                                              room.nodes ? "" : ", up to ", room.nodes ? "" : room.limit);
    }
}

static void enforce_minimums(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (group->cannot_grow) continue;
        int64_t nodes =
            MIN(group->group->min - group->group->size - group->increase, planner_headroom(planner, group).nodes);
        if (nodes <= 0) continue;
        planner_grow(planner, group, nodes);
        group->increase_reason = "to reach its minimum";
    }
}

static bool burst_may_go_on(struct planner *planner, const batch_list *left) {
    int64_t oldest = TIME_NEVER;
    VEC_EACH (batch, left)
        VEC_EACH (pod, &batch->pods) oldest = MIN(oldest, (*pod)->pod->meta->created);
    if (!left->len || !planner->plan->groups.len || planner->in.now >= oldest + BURST_TIME) return false;
    planner->plan->next_pass = MIN(planner->plan->next_pass, oldest + BURST_TIME);
    return true;
}

void scale_up_plan(struct planner *planner, const struct pending_pods *pending) {
    VEC_EACH (group, &planner->plan->groups) {
        group->awaiting_reason =
            arena_printf(planner->arena, "fits a node that is on its way in group %s", group->group->name);
        if (group->template)
            totals_add(&planner->totals, group->template, group->upcoming);
        else
            planner->totals.nodes += group->upcoming;
    }
    planner->real_nodes_mark = sim_mark(planner->sim);
    batch_list left = {0};
    layout_make(planner, &pending->waiting, &left);
    bool is_too_early = burst_may_go_on(planner, &left);
    if (!is_too_early && !planner->plan->halted) purchase_choose(planner, &pending->waiting, &left);
    explain_the_rest(planner, &left, is_too_early);
    VEC_EACH (batch, &pending->waiting)
        VEC_EACH (pod, &batch->pods)
            if (!(*pod)->reason) layout_record(planner, *pod);
    refusals_plan(planner, &pending->refused);
    explain_increases(planner);
    if (!planner->plan->halted && planner->in.settings->enforce_min_size) enforce_minimums(planner);
}
