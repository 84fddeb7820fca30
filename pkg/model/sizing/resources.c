/* Each container first moves as far toward its target as its own rules allow. If the pod as a whole then breaks a rule,
 * the moves that are to blame are cut back by one common fraction, and then each takes what room is left. */
#include "model/sizing/resources.h"

#include <math.h>

#include "model/sizing/request_range.h"

enum { MAX_ROUNDS = 16 };
#define ALL_THE_WAY (INT64_C(1) << 30)

struct request_move {
    int64_t from, to; /* requests; equal if it stays */
    int64_t share;    /* of the way, out of ALL_THE_WAY */
    struct request_range allowed;
};

struct sizing_round {
    const struct sizing_facts *sizing; /* its containers are the state before the round */
    struct sizes before;
    const struct node_size *node; /* the one to fit, or NULL */
    struct request_move (*moves)[RESOURCE_COUNT];
    struct sized *result;
};

static bool is_worth_making(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t from,
                            int64_t to) {
    if (r == RESOURCE_CPU && sizing->goals[index].follows_cpu) return true;
    return from <= 0 || fabs((double)(to - from)) >= sizing->threshold * (double)from;
}

/* However small, a step that takes a Guaranteed pod's limit over a kill is worth making. */
static bool lifts_limit(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t to) {
    int64_t limit = sizing->containers.items[index].limits[r], level = sizing->goals[index].oom_level;
    return r == RESOURCE_MEMORY && limit > 0 && limit <= level && to > level;
}

static enum bound forbidden(const struct sizing_facts *sizing, size_t index, enum resource r) {
    if (sizing->goals[index].held_by_hpa[r]) return BOUND_HPA;
    if (sizing->extras.pod_level[r]) return BOUND_POD_LEVEL;
    if (pod_resources_qos(&sizing->containers) != QOS_BEST_EFFORT) return BOUND_NONE;
    if (sizing->keep_qos) return BOUND_QOS;
    /* A quota that spares BestEffort pods would begin to demand the limits that this one lacks. */
    bool wants_limits =
        sizing->quota && (sizing->quota->limits[RESOURCE_CPU] >= 0 || sizing->quota->limits[RESOURCE_MEMORY] >= 0);
    return wants_limits ? BOUND_QUOTA : BOUND_NONE;
}

static enum bound choose_move(const struct sizing_facts *sizing, size_t index, enum resource r,
                              struct request_move *move) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *goal = &sizing->goals[index];
    int64_t from = container->requests[r], target = whole_up(r, goal->target[r]);
    int64_t wanted = r == RESOURCE_MEMORY ? MAX(target, whole_up(r, goal->oom_bump)) : target;
    *move = (struct request_move){.from = from, .to = from};
    if (target <= 0 || (target == from && wanted == from) || container->role == CONTAINER_INIT) return BOUND_NONE;
    enum bound bound = forbidden(sizing, index, r);
    if (bound) return bound;
    struct request_range allowed = move->allowed = request_range_of(sizing, index, r);
    if (allowed.low > allowed.high) return target > from ? allowed.high_bound : allowed.low_bound;
    int64_t to = MAX(allowed.low, MIN(wanted, allowed.high));
    bound = to > wanted ? allowed.low_bound : to < target ? allowed.high_bound : to > target ? BOUND_OOM : BOUND_NONE;
    if (!is_worth_making(sizing, index, r, from, to) && !lifts_limit(sizing, index, r, to))
        return is_worth_making(sizing, index, r, from, target) ? bound : BOUND_THRESHOLD;
    /* A bound is no reason to move away from the target, unless that lifts memory clear of an OOM kill. */
    if ((to > from) == (target > from) || bound == BOUND_OOM) move->to = to;
    return bound;
}

/* Sets the result to this share of one move. */
static void place(const struct sizing_round *round, size_t index, enum resource r, int64_t share) {
    const struct sizing_facts *sizing = round->sizing;
    struct request_move *move = &round->moves[index][r];
    struct container *placed = &round->result->containers.items[index];
    int64_t from = MAX(move->from, 0), to = from + fraction_down(MAX(move->to, 0) - from, share, ALL_THE_WAY);
    to = move->to > from ? whole_down(r, to) : whole_up(r, to);
    bool moves = move->to != move->from && share && to != from && (to > from) == (move->to > from) &&
                 to >= move->allowed.low && to <= move->allowed.high &&
                 (is_worth_making(sizing, index, r, from, to) || lifts_limit(sizing, index, r, to));
    move->share = share;
    placed->requests[r] = moves ? to : move->from;
    placed->limits[r] =
        moves ? request_range_limit_for(sizing, index, r, to) : sizing->containers.items[index].limits[r];
}

/* A pod that is past a ceiling already may stay there, but not go further. */
static bool passes(int64_t before, int64_t after, int64_t ceiling) { return after > ceiling && after > before; }

static enum bound broken_ceiling(const struct sizing_round *round, enum resource r) {
    const struct sizing_facts *sizing = round->sizing;
    struct sizes after = pod_resources_total(&round->result->containers, NULL);
    int64_t request = after.requests[r], limit = after.limits[r], overhead = sizing->extras.overhead[r];
    int64_t old_request = round->before.requests[r], old_limit = round->before.limits[r],
            max = sizing->pod_range[r].max;
    const struct sizes *quota = sizing->quota;
    if (round->node && passes(old_request, request, round->node->allocatable[r] - overhead)) return BOUND_NODE;
    if (max && (passes(old_request, request, max) || passes(old_limit, limit, max))) return BOUND_RANGE_MAX;
    if (quota && quota->requests[r] >= 0 && passes(old_request, request, quota->requests[r] - overhead))
        return BOUND_QUOTA;
    if (quota && quota->limits[r] >= 0 && passes(old_limit, limit, quota->limits[r] - overhead)) return BOUND_QUOTA;
    return BOUND_NONE;
}

static enum bound broken_floor(const struct sizing_round *round, enum resource r) {
    const struct size_range *range = &round->sizing->pod_range[r];
    struct sizes after = pod_resources_total(&round->result->containers, NULL);
    int64_t request = after.requests[r], limit = after.limits[r];
    if (!sizes_differ(&after, &round->before, r)) return BOUND_NONE;
    if (passes(-round->before.requests[r], -request, -range->min) ||
        passes(-round->before.limits[r], -limit, -range->min))
        return BOUND_RANGE_MIN;
    return range->ratio && limit > fraction_down(request, range->ratio, RATIO_ONE) ? BOUND_RANGE_RATIO : BOUND_NONE;
}

/* The moves of one direction among containers `from` up to `to`. */
struct move_group {
    size_t from, to;
    enum resource r;
    bool grows;
};

static bool is_member(const struct sizing_round *round, struct move_group group, size_t index) {
    const struct request_move *move = &round->moves[index][group.r];
    return move->to != move->from && (move->to > move->from) == group.grows;
}

/* Growth is judged by the ceilings, and shrinkage by the floors. */
static enum bound try_share(const struct sizing_round *round, struct move_group group, int64_t share) {
    for (size_t i = group.from; i < group.to; i++)
        if (is_member(round, group, i)) place(round, i, group.r, share);
    return (group.grows ? broken_ceiling : broken_floor)(round, group.r);
}

/* Places the largest share, of at least `good`, that breaks no rule. Returns the rule that a larger one would break. */
static enum bound find_share(const struct sizing_round *round, struct move_group group, int64_t good) {
    enum bound bound = BOUND_NONE;
    for (int64_t share = ALL_THE_WAY, bad = share + 1; bad - good > 1; share = (good + bad) / 2) {
        enum bound broken = try_share(round, group, share);
        if (broken) bound = broken;
        *(broken ? &bad : &good) = share;
    }
    try_share(round, group, good);
    return bound;
}

static void cut_back(const struct sizing_round *round, enum resource r, bool grows) {
    struct move_group all = {.to = round->sizing->containers.len, .r = r, .grows = grows};
    if (!find_share(round, all, 0)) return;
    for (size_t i = 0; i < all.to; i++) {
        if (!is_member(round, all, i)) continue;
        enum bound bound = find_share(round, (struct move_group){.from = i, .to = i + 1, .r = r, .grows = grows},
                                      round->moves[i][r].share);
        if (bound) round->result->bounds[i][r] = bound;
    }
}

static void abandon(const struct sizing_round *round, enum resource r, enum bound bound) {
    for (size_t i = 0; i < round->sizing->containers.len; i++) {
        if (round->result->containers.items[i].requests[r] != round->moves[i][r].from)
            round->result->bounds[i][r] = bound;
        place(round, i, r, 0);
    }
}

static void fit_pod(const struct sizing_round *round, enum resource r) {
    cut_back(round, r, true);
    cut_back(round, r, false);
    enum bound bound = broken_ceiling(round, r);
    if (!bound) bound = broken_floor(round, r);
    if (bound) abandon(round, r, bound);
}

/* 1 or more if the pod fits. */
static double room_on(const struct sizing_facts *sizing, const struct node_size *node, const struct sizes *totals) {
    double room = INFINITY;
    RESOURCE_EACH (r)
        room =
            fmin(room, (double)node->allocatable[r] / (double)MAX(totals->requests[r] + sizing->extras.overhead[r], 1));
    return room;
}

/* One node must have both the CPU and the memory. The best is one that fits the pod at its wanted size, or else one
 * that fits it at its present size and leaves it the most room. */
static const struct node_size *choose_node(const struct sizing_round *round) {
    struct sizes wanted = pod_resources_total(&round->result->containers, NULL);
    const struct node_size *best = NULL;
    double best_score = -1;
    for (size_t i = 0; i < round->sizing->node_count; i++) {
        const struct node_size *node = &round->sizing->nodes[i];
        double room = room_on(round->sizing, node, &wanted);
        double score = (room >= 1 ? 3 : room) + (room_on(round->sizing, node, &round->before) >= 1);
        if (score > best_score) best = node, best_score = score;
    }
    return best;
}

/* Requests that have all risen to their limits make a pod Guaranteed. One unit less prevents that. */
static void stay_burstable(const struct sizing_round *round) {
    for (size_t i = 0; i < round->sizing->containers.len; i++) {
        RESOURCE_EACH (r) {
            const struct container *old = &round->sizing->containers.items[i];
            struct container *placed = &round->result->containers.items[i];
            if (old->requests[r] == old->limits[r]) continue;
            int64_t less = placed->requests[r] - whole_unit(r);
            bool moves =
                less >= round->moves[i][r].allowed.low && is_worth_making(round->sizing, i, r, old->requests[r], less);
            placed->requests[r] = moves ? less : old->requests[r];
            if (!moves) placed->limits[r] = old->limits[r];
            round->result->bounds[i][r] = BOUND_QOS;
            return;
        }
    }
}

static bool still_fits_a_node(const struct sizing_round *round) {
    struct sizes after = pod_resources_total(&round->result->containers, NULL);
    bool fitted = false, fits = false;
    for (size_t i = 0; i < round->sizing->node_count; i++) {
        fitted |= room_on(round->sizing, &round->sizing->nodes[i], &round->before) >= 1;
        fits |= room_on(round->sizing, &round->sizing->nodes[i], &after) >= 1;
    }
    return fits || !fitted;
}

/* A pod that became Guaranteed would have its limits lowered the next time. */
static bool keeps_class(const struct sizing_facts *sizing) {
    bool keeps_limits = false;
    for (size_t i = 0; i < sizing->containers.len; i++)
        keeps_limits |= !sizing->goals[i].keeps_ratio && !sizing->goals[i].requests_only;
    return sizing->keep_qos || (keeps_limits && pod_resources_qos(&sizing->containers) == QOS_BURSTABLE);
}

/* Raises a memory limit that has proved too low, even where the request may not move. If the pod's rules leave less
 * room than it needs, it takes what there is. */
static void lift_limit(const struct sizing_round *round, size_t index) {
    const struct sizing_facts *sizing = round->sizing;
    const enum resource r = RESOURCE_MEMORY;
    struct container *placed = &round->result->containers.items[index];
    int64_t *limit = &placed->limits[r], present = *limit;
    int64_t wanted = request_range_lifted_limit(placed, &sizing->goals[index], &sizing->container_range[r]);
    if (wanted == present || placed->role == CONTAINER_INIT || sizing->extras.pod_level[r]) return;
    int64_t good = present / MIB;
    for (int64_t tried = wanted / MIB, bad = tried + 1; bad - good > 1; tried = (good + bad) / 2) {
        *limit = tried * MIB;
        *(broken_ceiling(round, r) || broken_floor(round, r) ? &bad : &good) = tried;
    }
    *limit = good * MIB > MAX(present, sizing->goals[index].oom_level) ? good * MIB : present;
}

static void run_round(struct sizing_round *round) {
    const struct sizing_facts *sizing = round->sizing;
    RESOURCE_EACH (r) {
        for (size_t i = 0; i < sizing->containers.len; i++) {
            round->result->bounds[i][r] = choose_move(sizing, i, r, &round->moves[i][r]);
            place(round, i, r, ALL_THE_WAY);
        }
    }
    round->node = choose_node(round);
    fit_pod(round, RESOURCE_CPU);
    fit_pod(round, RESOURCE_MEMORY);
    if (keeps_class(sizing) && pod_resources_qos(&round->result->containers) != pod_resources_qos(&sizing->containers))
        stay_burstable(round);
    RESOURCE_EACH (r)
        if (broken_ceiling(round, r) || broken_floor(round, r)) abandon(round, r, BOUND_QOS);
    if (!still_fits_a_node(round))
        RESOURCE_EACH (r) abandon(round, r, BOUND_NODE);
    if (pod_resources_qos(&round->result->containers) == QOS_GUARANTEED) return;
    for (size_t i = 0; i < sizing->containers.len; i++) lift_limit(round, i);
}

static bool differ(const struct containers *a, const struct containers *b) {
    for (size_t i = 0; i < a->len; i++) {
        struct sizes left = sizes_of(&a->items[i]), right = sizes_of(&b->items[i]);
        if (sizes_differ(&left, &right, RESOURCE_CPU) || sizes_differ(&left, &right, RESOURCE_MEMORY)) return true;
    }
    return false;
}

/* A round can open the way for another move, so rounds are run until one changes nothing. That is what makes a
 * second application write nothing. */
struct sized sizing_decide(struct arena *arena, const struct sizing_facts *sizing) {
    size_t count = sizing->containers.len;
    struct sizing_facts state = *sizing;
    struct sized result = {.bounds = arena_alloc(arena, count * sizeof *result.bounds)};
    struct sized next = {.bounds = arena_alloc(arena, count * sizeof *next.bounds)};
    struct sizing_round round = {
        .sizing = &state, .moves = arena_alloc(arena, count * sizeof *round.moves), .result = &next};
    for (int done = 0; done < MAX_ROUNDS; done++) {
        next.containers = pod_resources_copy(arena, &state.containers);
        round.before = pod_resources_total(&state.containers, NULL);
        run_round(&round);
        for (size_t i = 0; i < count; i++)
            RESOURCE_EACH (r)
                if (!done || next.bounds[i][r] != BOUND_THRESHOLD) result.bounds[i][r] = next.bounds[i][r];
        if (!differ(&next.containers, &state.containers)) break;
        state.containers = next.containers;
    }
    result.containers = state.containers;
    result.changed = differ(&result.containers, &sizing->containers);
    return result;
}
