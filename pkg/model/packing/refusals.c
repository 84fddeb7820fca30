#include "model/packing/refusals.h"

#include "model/packing/estimate.h"

/* After a trial that did not help, this long passes before the next. By then its node has been removed. */
#define TRIAL_PAUSE TIME_HOUR

/* A batch is timed by its oldest pod. A busy queue, whose pods each fit for a moment, thus never seems refused. */
static const char *oldest_uid(const struct pending_batch *batch) {
    const struct record *oldest = batch_sample(batch)->meta;
    VEC_EACH (pod, &batch->pods)
        if ((*pod)->pod->meta->created < oldest->created) oldest = (*pod)->pod->meta;
    return oldest->uid;
}

/* Pods that replace one another share their trials, although their names and labels differ. */
static uint64_t kind_of(const struct sim_pod *pod) {
    return id_mix(id_mix_text(pod->facts->size_id, pod->meta->namespace), pod->facts->placement_id);
}

static const char *kind_name(struct planner *planner, const struct sim_pod *pod) {
    return arena_printf(planner->arena, "%016llx", (unsigned long long)kind_of(pod));
}

static const struct named_timer *timer_of(const struct planner *planner, enum refusal_timer which, const char *name) {
    return map_get(&planner->in.timers->refusals[which], name);
}

void refusals_note_fit(struct planner *planner, const struct pending_batch *batch) {
    timers_keep(&planner->in.timers->refusals[REFUSAL_FITS], oldest_uid(batch), planner->in.now);
}

/* A scheduler that has not even tried some pods is down or busy, and its silence about the others means nothing. */
static bool scheduler_is_behind(const struct planner *planner) {
    VEC_EACH (pod, &planner->unbound)
        if ((*pod)->facts->stage == POD_STAGE_NEW && !(*pod)->facts->unknown &&
            planner->in.now - (*pod)->meta->created >= planner->in.settings->refusal_time)
            return true;
    return false;
}

static void decide_all(struct planner *planner, const struct pending_batch *batch, enum pending_outcome outcome,
                       struct group_plan *group, const char *consequence) {
    const char *reason = arena_printf(planner->arena, "seems to fit, but the scheduler keeps refusing it (%s); %s",
                                      batch_sample(batch)->facts->refusal, consequence);
    VEC_EACH (pod, &batch->pods) {
        pod_decide(*pod, outcome, reason);
        (*pod)->group = group;
        (*pod)->is_refused = true;
    }
}

static void give_up(struct planner *planner, const struct pending_batch *batch) {
    timers_keep(&planner->in.timers->refusals[REFUSAL_FUTILE], oldest_uid(batch), planner->in.now);
    decide_all(planner, batch, PENDING_STUCK, NULL, "a new or empty node did not help");
}

struct refusal_evidence {
    bool fits_recent_node; /* which the scheduler may not have tried yet */
    bool fits_empty_node;  /* of a group, so that one more would be no different */
    bool trial_arrived, trial_helped;
};

static struct refusal_evidence gather_evidence(struct planner *planner, const struct pending_batch *batch) {
    struct sim_pod *pod = batch_sample(batch);
    const struct named_timer *trial = timer_of(planner, REFUSAL_TRIAL, kind_name(planner, pod));
    struct refusal_evidence evidence = {0};
    VEC_EACH (each, &planner->simulated) {
        const struct node_plan *node = *each;
        if (!node->node->ready) continue;
        /* Creation times are in whole seconds. */
        bool is_trial = trial && node->node->meta.created + TIME_SECOND > trial->since, is_empty = true;
        VEC_EACH (other, &node->pods) {
            is_empty &= (*other)->facts->daemon || (*other)->facts->mirror;
            evidence.trial_helped |= is_trial && kind_of(*other) == kind_of(pod);
        }
        evidence.trial_arrived |= is_trial && node->group && batch_suits(planner, batch, node->group);
        if (fit_check(planner->sim, pod, node->index).what) continue;
        evidence.fits_empty_node |= is_empty && node->group;
        evidence.fits_recent_node |= planner->in.now - node->node->ready_since < planner->in.settings->refusal_time;
    }
    return evidence;
}

/* The first pods of the batch, as many as fit real nodes. */
static struct pending_batch part_that_fits(struct planner *planner, const struct pending_batch *batch) {
    struct pending_batch rest = *batch, part = *batch;
    size_t mark = sim_mark(planner->sim);
    batches_place(planner, &(batch_list){.items = &rest, .len = 1}, NULL, NULL);
    planner_undo(planner, mark);
    part.pods.len -= rest.pods.len;
    return part;
}

/* Leaves in the batch the pods that are to be planned as usual. */
static void examine(struct planner *planner, struct pending_batch *batch, bool may_believe, batch_list *refused) {
    const char *uid = oldest_uid(batch);
    const struct named_timer *fits = timer_of(planner, REFUSAL_FITS, uid),
                             *futile = timer_of(planner, REFUSAL_FUTILE, uid);
    bool is_futile = futile != NULL;
    if (!is_futile) {
        if (!may_believe || !fits || planner->in.now - fits->since < planner->in.settings->refusal_time) return;
        struct refusal_evidence evidence = gather_evidence(planner, batch);
        if (evidence.fits_recent_node) return;
        is_futile = evidence.fits_empty_node || (evidence.trial_arrived && !evidence.trial_helped);
    }
    struct pending_batch part = is_futile ? *batch : part_that_fits(planner, batch);
    if (!part.pods.len) return;
    if (is_futile) {
        give_up(planner, batch);
    } else {
        refusals_note_fit(planner, batch);
        *VEC_PUSH(planner->arena, refused) = part;
    }
    batch_advance(batch, part.pods.len);
}

batch_list refusals_take(struct planner *planner, batch_list *pending) {
    timers_keep_since(&planner->in.timers->refusals[REFUSAL_FUTILE], planner->in.now - TRIAL_PAUSE);
    timers_keep_since(&planner->in.timers->refusals[REFUSAL_TRIAL], planner->in.now - TRIAL_PAUSE);
    bool may_believe = !scheduler_is_behind(planner);
    batch_list refused = {0};
    size_t kept = 0;
    VEC_EACH (batch, pending) {
        examine(planner, batch, may_believe, &refused);
        if (batch->pods.len) pending->items[kept++] = *batch;
    }
    pending->len = kept;
    return refused;
}

static struct group_plan *group_with_new_node(struct planner *planner, const struct pending_batch *batch) {
    VEC_EACH (group, &planner->plan->groups)
        if (group->upcoming + group->increase > 0 && batch_suits(planner, batch, group)) return group;
    return NULL;
}

/* Returns the group that grows by one node, or NULL. */
static struct group_plan *buy_trial(struct planner *planner, const struct pending_batch *batch) {
    struct group_plan *group = estimate_best_group(planner, batch);
    if (!group) return NULL;
    planner_grow(planner, group, 1);
    group->trial = kind_name(planner, batch_sample(batch));
    return group;
}

static void plan_batch(struct planner *planner, const struct pending_batch *batch) {
    struct group_plan *group = group_with_new_node(planner, batch);
    if (!group) {
        const char *reason = planner->plan->halted;
        if (!reason) group = buy_trial(planner, batch);
        if (!group) {
            decide_all(planner, batch, PENDING_STUCK, NULL, text_or(reason, "no group can grow for it"));
            return;
        }
    }
    decide_all(planner, batch, group->increase ? PENDING_GETS_NODE : PENDING_AWAITS_NODE, group,
               arena_printf(planner->arena, "a new node of group %s may take it", group->group->name));
}

void refusals_plan(struct planner *planner, const batch_list *refused) {
    VEC_EACH (batch, refused) plan_batch(planner, batch);
}
