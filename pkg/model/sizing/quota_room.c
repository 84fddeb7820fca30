#include "model/sizing/quota_room.h"

#include "objects/quota.h"

static int64_t add_amounts(int64_t a, int64_t b) { return MIN(a + b, POD_RESOURCES_MAX); }

void quota_claim_hold(struct quota_claim *claim, const struct containers *containers) {
    struct sizes each = pod_resources_total(containers, claim->extras), *held = &claim->held;
    RESOURCE_EACH (r) {
        held->requests[r] = add_amounts(held->requests[r], each.requests[r]);
        held->limits[r] = add_amounts(held->limits[r], each.limits[r]);
    }
}

/* Rollouts can take turns, so only the largest surge is kept free. quota_room_takes_all tells when they must. */
struct quota_need {
    int64_t growth, surge;
};
struct quota_needs {
    struct quota_need requests[RESOURCE_COUNT], limits[RESOURCE_COUNT];
};

static void lower_ceiling(int64_t *ceiling, const struct quota_claim *claim, int64_t hard, int64_t used_by_others,
                          struct quota_need reserved) {
    if (hard == AMOUNT_UNSET) return;
    int64_t room = hard - MAX(used_by_others, 0) - reserved.growth;
    int64_t each = MAX(MIN(room / (claim->pods + claim->surge), (room - reserved.surge) / claim->pods), 0);
    if (*ceiling == AMOUNT_UNSET || each < *ceiling) *ceiling = each;
}

struct sizes quota_room_ceiling(const struct constraints *constraints, const struct quota_claim *claim) {
    static const struct quota_needs nothing = {0};
    struct sizes ceiling = {.requests = {AMOUNT_UNSET, AMOUNT_UNSET}, .limits = {AMOUNT_UNSET, AMOUNT_UNSET}};
    struct snapshot quotas = snapshot_namespace(&constraints->records[CONSTRAINT_QUOTAS], claim->namespace);
    SNAPSHOT_EACH (struct quota, quota, &quotas) {
        const struct quota_needs *reserved = map_get(&constraints->reserved, quota->meta.key);
        if (!reserved) reserved = &nothing;
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && quota_covers(quota, claim->extras); r++) {
            lower_ceiling(&ceiling.requests[r], claim, quota->hard.requests[r],
                          quota->used.requests[r] - claim->held.requests[r], reserved->requests[r]);
            lower_ceiling(&ceiling.limits[r], claim, quota->hard.limits[r],
                          quota->used.limits[r] - claim->held.limits[r], reserved->limits[r]);
        }
    }
    return ceiling;
}

static void add_reservation(struct quota_need *reserved, const struct quota_claim *claim, int64_t each, int64_t held) {
    reserved->growth = add_amounts(reserved->growth, MAX(fraction_down(each, claim->pods, 1) - held, 0));
    reserved->surge = MAX(reserved->surge, fraction_down(each, claim->surge, 1));
}

void quota_room_reserve(struct constraints *constraints, const struct quota_claim *claim,
                        const struct containers *containers) {
    struct sizes each = pod_resources_total(containers, claim->extras);
    struct snapshot quotas = snapshot_namespace(&constraints->records[CONSTRAINT_QUOTAS], claim->namespace);
    SNAPSHOT_EACH (struct quota, quota, &quotas) {
        if (!quota_covers(quota, claim->extras)) continue;
        struct quota_needs *reserved = map_get(&constraints->reserved, quota->meta.key);
        if (!reserved)
            map_put(&constraints->reserved, quota->meta.key,
                    reserved = ARENA_NEW(&constraints->arena, struct quota_needs));
        RESOURCE_EACH (r) {
            add_reservation(&reserved->requests[r], claim, each.requests[r], claim->held.requests[r]);
            add_reservation(&reserved->limits[r], claim, each.limits[r], claim->held.limits[r]);
        }
    }
}

/* One thing that a quota counts. */
struct quota_measure {
    enum { OF_REQUESTS, OF_LIMITS, OF_PODS } part;
    enum resource r;
};

static int64_t measured(struct quota_measure measure, const struct sizes *sizes, int64_t pods) {
    return measure.part == OF_PODS ? pods : (measure.part == OF_LIMITS ? sizes->limits : sizes->requests)[measure.r];
}

static const char *measure_text(struct arena *arena, struct quota_measure measure, int64_t amount) {
    if (measure.part == OF_PODS) return arena_printf(arena, "%ld pod%s", amount, plural(amount));
    return arena_printf(arena, "%s of %s.%s", amount_text(measure.r, amount).text,
                        measure.part == OF_LIMITS ? "limits" : "requests", resource_name(measure.r));
}

/* At its peak, a rollout has a full set of the larger pods, old or new, and its surge of the smaller. */
static struct quota_need need_of(const struct rollout *rollout, struct quota_measure measure) {
    const struct quota_claim *claim = &rollout->claim;
    int64_t each = measured(measure, &rollout->each, 1), held = measured(measure, &claim->held, claim->pods);
    return (struct quota_need){.growth = MAX(fraction_down(each, claim->pods, 1) - held, 0),
                               .surge = fraction_down(MIN(each, held / claim->pods), claim->surge, 1)};
}

static bool counts(const struct quota *quota, const struct rollout *rollout) {
    return text_equal(quota->meta.namespace, rollout->claim.namespace) && quota_covers(quota, rollout->claim.extras);
}

static const struct quota_measure measures[] = {{.part = OF_REQUESTS, .r = RESOURCE_CPU},
                                                {.part = OF_REQUESTS, .r = RESOURCE_MEMORY},
                                                {.part = OF_LIMITS, .r = RESOURCE_CPU},
                                                {.part = OF_LIMITS, .r = RESOURCE_MEMORY},
                                                {.part = OF_PODS}};

static int64_t room_in(const struct quota *quota, struct quota_measure measure) {
    int64_t hard = measured(measure, &quota->hard, quota->hard_pods);
    return hard == AMOUNT_UNSET ? INT64_MAX : MAX(hard - MAX(measured(measure, &quota->used, quota->used_pods), 0), 0);
}

static struct quota_need need_of_all(const struct quota *quota, struct quota_measure measure,
                                     const rollout_list *rollouts) {
    struct quota_need all = {0};
    VEC_EACH (rollout, rollouts) {
        if (!counts(quota, rollout)) continue;
        struct quota_need need = need_of(rollout, measure);
        all = (struct quota_need){.growth = add_amounts(all.growth, need.growth),
                                  .surge = add_amounts(all.surge, need.surge)};
    }
    return all;
}

bool quota_room_takes_all(const struct constraints *constraints, const rollout_list *rollouts) {
    const struct rollout *last = &rollouts->items[rollouts->len - 1];
    struct snapshot quotas = snapshot_namespace(&constraints->records[CONSTRAINT_QUOTAS], last->claim.namespace);
    SNAPSHOT_EACH (struct quota, quota, &quotas) {
        for (size_t i = 0; i < COUNT(measures) && counts(quota, last); i++) {
            struct quota_need own = need_of(last, measures[i]), all = need_of_all(quota, measures[i], rollouts);
            if ((own.growth || own.surge) && all.growth + all.surge > room_in(quota, measures[i])) return false;
        }
    }
    return true;
}

/* NULL if the quota has room for all the rollouts at once. */
static const char *check_measure(const struct quota *quota, struct quota_measure measure, const rollout_list *rollouts,
                                 bool *may_stall, struct arena *arena) {
    int64_t room = room_in(quota, measure);
    struct quota_need all = need_of_all(quota, measure, rollouts);
    if (all.growth + all.surge <= room) return NULL;
    text_list needy = {0}, stalled = {0};
    VEC_EACH (rollout, rollouts) {
        struct quota_need need = need_of(rollout, measure);
        if (!counts(quota, rollout) || !(need.growth || need.surge)) continue;
        *VEC_PUSH(arena, &needy) = rollout->name;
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
                        quota->meta.key, measure_text(arena, measure, room), text_list_join(arena, &needy, ", "),
                        needy.len > 1 ? " at once" : "", measure_text(arena, measure, all.growth + all.surge), advice);
}

text_list quota_room_check_rollouts(const struct constraints *constraints, const rollout_list *rollouts,
                                    bool take_turns, struct arena *arena) {
    text_list warnings = {0};
    SNAPSHOT_EACH (struct quota, quota, &constraints->records[CONSTRAINT_QUOTAS]) {
        const char *worst = NULL;
        bool may_stall = false;
        for (size_t i = 0; i < COUNT(measures) && !may_stall; i++) {
            const char *warning = check_measure(quota, measures[i], rollouts, &may_stall, arena);
            if (!worst || may_stall) worst = warning;
        }
        if (worst && (may_stall || !take_turns)) *VEC_PUSH(arena, &warnings) = worst;
    }
    return warnings;
}
