/* The room in ResourceQuotas: how claims share it, and whether rollouts fit it. */
#include "vertical/change/guard_records.h"

static int64_t add_amounts(int64_t a, int64_t b) { return MIN(a + b, SHAPE_MAX_AMOUNT); }

void quota_claim_hold(struct quota_claim *claim, const struct containers *containers) {
    struct sizes totals = shape_totals(containers), *held = &claim->held;
    const int64_t *overhead = claim->extras->overhead;
    RESOURCE_EACH (r) {
        held->requests[r] = add_amounts(held->requests[r], totals.requests[r] + overhead[r]);
        if (totals.limits[r]) held->limits[r] = add_amounts(held->limits[r], totals.limits[r] + overhead[r]);
    }
}

struct sizes quota_claim_each(const struct quota_claim *claim, const struct containers *containers) {
    struct quota_claim one = {.extras = claim->extras};
    quota_claim_hold(&one, containers);
    return one.held;
}

static bool covers(const struct quota_guard *quota, const struct quota_claim *claim) {
    struct label traits[] = {{claim->extras->has_deadline ? "Terminating" : "NotTerminating", ""},
                             {"PriorityClass", claim->extras->priority_class}};
    return selector_matches(&quota->scopes,
                            &(struct labels){traits, text_empty(claim->extras->priority_class) ? 1 : 2});
}

/* Rollouts can take turns, so only the largest surge is kept free. guards_judge_rollouts tells when they must. */
struct promise {
    int64_t growth, surge;
};
struct promises {
    struct promise requests[RESOURCE_COUNT], limits[RESOURCE_COUNT];
};

static void lower_ceiling(int64_t *ceiling, const struct quota_claim *claim, int64_t hard, int64_t used_by_others,
                          struct promise promised) {
    if (hard == AMOUNT_UNSET) return;
    int64_t room = hard - MAX(used_by_others, 0) - promised.growth;
    int64_t each = MAX(MIN(room / (claim->pods + claim->surge), (room - promised.surge) / claim->pods), 0);
    if (*ceiling == AMOUNT_UNSET || each < *ceiling) *ceiling = each;
}

struct sizes guards_quota_ceiling(const struct guards *guards, const struct quota_claim *claim) {
    static const struct promises nothing = {0};
    struct sizes ceiling = {{AMOUNT_UNSET, AMOUNT_UNSET}, {AMOUNT_UNSET, AMOUNT_UNSET}};
    struct snapshot quotas = snapshot_namespace(&guards->seen[GUARD_QUOTAS], claim->namespace);
    SNAPSHOT_EACH (struct quota_guard, quota, &quotas) {
        const struct promises *promised = map_get(&guards->promised, quota->meta.key);
        if (!promised) promised = &nothing;
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && covers(quota, claim); r++) {
            lower_ceiling(&ceiling.requests[r], claim, quota->hard.requests[r],
                          quota->used.requests[r] - claim->held.requests[r], promised->requests[r]);
            lower_ceiling(&ceiling.limits[r], claim, quota->hard.limits[r],
                          quota->used.limits[r] - claim->held.limits[r], promised->limits[r]);
        }
    }
    return ceiling;
}

static void add_promise(struct promise *promised, const struct quota_claim *claim, int64_t each, int64_t held) {
    promised->growth = add_amounts(promised->growth, MAX(fraction_down(each, claim->pods, 1) - held, 0));
    promised->surge = MAX(promised->surge, fraction_down(each, claim->surge, 1));
}

void guards_promise(struct guards *guards, const struct quota_claim *claim, const struct containers *containers) {
    struct sizes each = quota_claim_each(claim, containers);
    struct snapshot quotas = snapshot_namespace(&guards->seen[GUARD_QUOTAS], claim->namespace);
    SNAPSHOT_EACH (struct quota_guard, quota, &quotas) {
        if (!covers(quota, claim)) continue;
        struct promises *promised = map_get(&guards->promised, quota->meta.key);
        if (!promised)
            map_put(&guards->promised, quota->meta.key, promised = ARENA_NEW(&guards->arena, struct promises));
        RESOURCE_EACH (r) {
            add_promise(&promised->requests[r], claim, each.requests[r], claim->held.requests[r]);
            add_promise(&promised->limits[r], claim, each.limits[r], claim->held.limits[r]);
        }
    }
}

/* One thing that a quota counts. */
struct measure {
    enum { OF_REQUESTS, OF_LIMITS, OF_PODS } part;
    enum resource r;
};

static int64_t measured(struct measure measure, const struct sizes *sizes, int64_t pods) {
    return measure.part == OF_PODS ? pods : (measure.part == OF_LIMITS ? sizes->limits : sizes->requests)[measure.r];
}

static const char *measure_text(struct arena *arena, struct measure measure, int64_t amount) {
    if (measure.part == OF_PODS) return arena_printf(arena, "%ld pod%s", amount, plural(amount));
    return arena_printf(arena, "%s of %s.%s", amount_text(measure.r, amount).text,
                        measure.part == OF_LIMITS ? "limits" : "requests", resource_name(measure.r));
}

/* At its peak, a rollout has a full set of the larger pods, old or new, and its surge of the smaller. */
static struct promise need_of(const struct rollout *rollout, struct measure measure) {
    const struct quota_claim *claim = &rollout->claim;
    int64_t each = measured(measure, &rollout->each, 1), held = measured(measure, &claim->held, claim->pods);
    return (struct promise){MAX(fraction_down(each, claim->pods, 1) - held, 0),
                            fraction_down(MIN(each, held / claim->pods), claim->surge, 1)};
}

static bool counts(const struct quota_guard *quota, const struct rollout *rollout) {
    return text_equal(quota->meta.namespace, rollout->claim.namespace) && covers(quota, &rollout->claim);
}

/* NULL if the quota has room for all the rollouts at once. */
static const char *judge(const struct quota_guard *quota, struct measure measure, const rollout_list *rollouts,
                         bool *may_stall, struct arena *arena) {
    int64_t hard = measured(measure, &quota->hard, quota->hard_pods);
    if (hard == AMOUNT_UNSET) return NULL;
    int64_t room = MAX(hard - MAX(measured(measure, &quota->used, quota->used_pods), 0), 0);
    struct promise all = {0};
    VEC_EACH (rollout, rollouts) {
        if (!counts(quota, rollout)) continue;
        struct promise need = need_of(rollout, measure);
        all = (struct promise){add_amounts(all.growth, need.growth), add_amounts(all.surge, need.surge)};
    }
    if (all.growth + all.surge <= room) return NULL;
    text_list takers = {0}, stalled = {0};
    VEC_EACH (rollout, rollouts) {
        struct promise need = need_of(rollout, measure);
        if (!counts(quota, rollout) || !(need.growth || need.surge)) continue;
        *VEC_PUSH(arena, &takers) = rollout->name;
        if (all.growth + need.surge > room) *VEC_PUSH(arena, &stalled) = rollout->name;
    }
    *may_stall = stalled.len > 0;
    const char *advice =
        *may_stall ? arena_printf(arena,
                                  "%s may not finish rolling out; raise the quota, or let the rollout take a pod away "
                                  "first with maxUnavailable",
                                  text_list_join(arena, &stalled, ", "))
                   : "some new pods will be refused until other rollouts end, while the old pods run on; to avoid "
                     "that, change one workload at a time";
    return arena_printf(arena, "ResourceQuota %s has room for %s, but rolling out %s%s takes up to %s: %s",
                        quota->meta.key, measure_text(arena, measure, room), text_list_join(arena, &takers, ", "),
                        takers.len > 1 ? " at once" : "", measure_text(arena, measure, all.growth + all.surge), advice);
}

text_list guards_judge_rollouts(const struct guards *guards, const rollout_list *rollouts, struct arena *arena) {
    static const struct measure measures[] = {{OF_REQUESTS, RESOURCE_CPU},
                                              {OF_REQUESTS, RESOURCE_MEMORY},
                                              {OF_LIMITS, RESOURCE_CPU},
                                              {OF_LIMITS, RESOURCE_MEMORY},
                                              {OF_PODS}};
    text_list warnings = {0};
    SNAPSHOT_EACH (struct quota_guard, quota, &guards->seen[GUARD_QUOTAS]) {
        const char *worst = NULL;
        bool may_stall = false;
        for (size_t i = 0; i < COUNT(measures) && !may_stall; i++) {
            const char *warning = judge(quota, measures[i], rollouts, &may_stall, arena);
            if (!worst || may_stall) worst = warning;
        }
        if (worst) *VEC_PUSH(arena, &warnings) = worst;
    }
    return warnings;
}
