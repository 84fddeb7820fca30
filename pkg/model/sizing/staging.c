#include "model/sizing/staging.h"

/* A workload that was unhealthy gets this long to recover, or to take its next step. */
#define RECOVERY_TIME TIME_MINUTE

const char *staging_outage(const struct rollout_state *state, int64_t ready) {
    if (!ready) return NULL;
    if (state->mode == ROLLOUT_RECREATE) return "its strategy is Recreate";
    /* A DaemonSet's pod serves its own node, which any rollout interrupts. */
    if (state->mode != ROLLOUT_GRADUAL || state->desired <= 0 || state->max_down < state->desired ||
        (state->is_daemon_set && state->desired == 1))
        return NULL;
    return state->desired == 1 ? "its only pod stops before the new one starts"
                               : "its maxUnavailable lets every pod stop at once";
}

const char *staging_deferral(const struct rollout_state *state, int64_t live) {
    if (state->mode == ROLLOUT_NEXT_RUN) return "from its next run";
    if (!live && (state->desired <= 0 || !state->observed)) return "when it has pods";
    if (state->mode == ROLLOUT_PAUSED) return "when it is resumed";
    if (state->mode == ROLLOUT_ON_DELETE) return "as its pods are deleted";
    return state->desired > 0 && !state->due ? "when its partition is lowered" : NULL;
}

bool staging_may_begin(const struct constraints *constraints, const struct stage *stages, size_t next,
                       int64_t parallel) {
    const struct rollout *wanted = stages[next].rollout;
    if (!wanted) return true;
    struct arena arena = {0};
    rollout_list neighbours = {0};
    int64_t rolling = 0;
    bool shares_quota = false, daemons_roll = false;
    for (const struct stage *stage = stages; stage < stages + next; stage++) {
        if (!stage->rollout) continue;
        bool rolls = stage->phase == STAGE_ROLLING;
        rolling += rolls;
        daemons_roll |= rolls && stage->is_daemon_set;
        if (!text_equal(stage->rollout->claim.namespace, wanted->claim.namespace)) continue;
        shares_quota |= rolls;
        struct rollout *neighbour = VEC_PUSH(&arena, &neighbours);
        *neighbour = *stage->rollout;
        if (!rolls) neighbour->claim.surge = 0;
    }
    *VEC_PUSH(&arena, &neighbours) = *wanted;
    bool may_begin = rolling < parallel && !(daemons_roll && stages[next].awaits_daemon_sets) &&
                     (!shares_quota || quota_room_takes_all(constraints, &neighbours));
    arena_release(&arena);
    return may_begin;
}

/* One exit may be chance, such as a dependency that was not up yet. */
bool staging_crash_loops(const struct pod *pod, const struct container *container) {
    if (container->role == CONTAINER_INIT && pod->phase != POD_PENDING) return false;
    bool backs_off = container->restarts && !container->running && !container->terminated;
    bool is_done = container->role == CONTAINER_INIT && container->terminated;
    return backs_off || (container->restarts >= 2 && !pod->ready && !is_done);
}

static const struct container *crashing_container(const struct pod *pod) {
    VEC_EACH (container, &pod->containers)
        if (container->oom_killed) return container;
    VEC_EACH (container, &pod->containers)
        if (staging_crash_loops(pod, container)) return container;
    return NULL;
}

void staging_count_old_pod(struct rollout_baseline *baseline, const struct pod *pod) {
    if (pod_finished(pod) || pod->meta.deleted) return;
    baseline->unready += !pod->ready;
    baseline->crashing += crashing_container(pod) != NULL;
    baseline->unscheduled += !*pod->node;
}

/* Negative if the change left the container less memory, and positive if more. */
static int64_t memory_growth(const struct rollout_facts *facts, const char *name) {
    const struct container *before = containers_find(&facts->before, name),
                           *after = containers_find(&facts->after, name);
    if (!before || !after) return 0;
    const int64_t *from = before->limits[RESOURCE_MEMORY] > 0 ? before->limits : before->requests;
    return (from == before->limits ? after->limits : after->requests)[RESOURCE_MEMORY] - from[RESOURCE_MEMORY];
}

static struct rollout_verdict find_failure(const struct rollout_facts *facts, bool *has_old_fault) {
    int64_t crashing = 0, unscheduled = 0;
    bool frees_room = false;
    VEC_EACH (each, &facts->pods) frees_room |= each->pod->meta.deleted && !pod_finished(each->pod);
    VEC_EACH (each, &facts->pods) {
        const struct pod *pod = each->pod;
        if (!each->is_new || pod->meta.deleted) continue;
        if (each->unschedulable_for >= STAGING_SCHEDULING_TIME && !frees_room &&
            ++unscheduled > facts->baseline.unscheduled)
            return (struct rollout_verdict){.health = HEALTH_UNSCHEDULABLE, .pod = pod->meta.name};
        const struct container *container = crashing_container(pod);
        if (!container) continue;
        int64_t growth = container->oom_killed ? memory_growth(facts, container->name) : 0;
        bool is_excused = ++crashing <= facts->baseline.crashing;
        /* To undo a raise that was too small would only make things worse. */
        if (growth) is_excused = growth > 0 && facts->baseline.crashing;
        if (!is_excused)
            return (struct rollout_verdict){.health = container->oom_killed ? HEALTH_OOM_KILLED : HEALTH_CRASH_LOOP,
                                            .pod = pod->meta.name,
                                            .container = container->name};
    }
    *has_old_fault = crashing || unscheduled;
    return (struct rollout_verdict){.health = HEALTH_UNDER_WAY};
}

/* The state, with the counts taken from the pods where its status has none. A Deployment at zero has pods if an Argo
 * Rollout runs its template. */
static struct rollout_state counted(const struct rollout_facts *facts) {
    struct rollout_state state = *facts->state;
    if (!state.is_custom && state.desired) return state;
    state.present = state.updated = state.available = 0;
    VEC_EACH (each, &facts->pods) {
        if (pod_finished(each->pod) || each->pod->meta.deleted) continue;
        state.present++;
        state.updated += each->is_new;
        state.available += each->pod->ready;
    }
    if (state.desired <= 0) state.desired = state.due = state.present;
    if (!state.observed) state.observed = facts->generation;
    return state;
}

int64_t staging_progress(const struct rollout_facts *facts) {
    int64_t steps = 0;
    VEC_EACH (each, &facts->pods) steps += each->is_new + (each->is_new && each->pod->ready);
    return steps;
}

struct rollout_verdict staging_judge(const struct rollout_facts *facts) {
    bool has_old_fault = false;
    struct rollout_verdict verdict = find_failure(facts, &has_old_fault);
    if (verdict.health) return verdict;
    const struct rollout_state state = counted(facts);
    bool is_observed = state.observed >= facts->generation, is_settled = facts->quiet_for >= STAGING_SETTLE_TIME;
    bool all_serve = is_observed && state.available >= MAX(state.desired, state.present);
    int64_t ready_before = state.desired - facts->baseline.unready;
    bool has_had_its_chance =
        facts->quiet_for >= MIN(RECOVERY_TIME, facts->timeout) || (has_old_fault && ready_before <= 0);
    if (all_serve && state.updated >= state.due && state.present <= state.desired) {
        if (is_settled) verdict.health = HEALTH_GOOD;
    } else if (state.mode >= ROLLOUT_PAUSED || (all_serve && state.awaits_promotion)) {
        if (is_settled) verdict.health = HEALTH_HELD;
    } else if (facts->baseline.unready && state.available >= ready_before && has_had_its_chance) {
        verdict.health = HEALTH_AS_BEFORE;
    } else if (facts->quiet_for >= facts->timeout) {
        verdict.health = HEALTH_STALLED;
    }
    return verdict;
}
