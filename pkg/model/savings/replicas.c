#include "model/savings/replicas.h"

#include <math.h>

/* The HPA controller's default tolerance. */
static const double hpa_tolerance = 0.1;
/* Sitting at the minimum only costs money, while a little time at the maximum already leaves load unserved. */
static const double mostly = 0.8, often = 0.05;
enum { FEWEST_REPLICAS = 2, SMALLEST_CPU_REQUEST = 10, IDLE_MILLICORES = 5, IDLE_PEAK_MILLICORES = 50 };

struct replica_replay {
    const struct replica_facts *facts;
    struct planned_workload *workload;
    float demand[MOMENTS]; /* The pods that the load asks for; NaN where it is unknown. */
    uint16_t seen[MOMENTS];
    size_t known;
    double peak;
    bool is_partial;               /* Some metric has no history. */
    const struct hpa_metric *only; /* The one metric, if it is CPU utilisation. */
};

static bool measures(const struct hpa_metric *metric, const struct planned_container *container) {
    return !*metric->container || text_equal(metric->container, container->today->name);
}

static int64_t measured_request(const struct planned_workload *workload, const struct hpa_metric *metric) {
    int64_t sum = 0;
    VEC_EACH (container, &workload->containers)
        if (measures(metric, container)) sum += MAX(container->today->requests[metric->resource], 0);
    return sum;
}

static bool add_metric(struct replica_replay *replay, const struct hpa_metric *metric) {
    enum resource r = metric->resource;
    int64_t absolute = 0;
    if (r == RESOURCE_COUNT || !list_contains("Resource,ContainerResource", metric->type)) return false;
    if (!metric->percent && !amount_parse(r, str_of(metric->quantity), &absolute)) return false;
    double target =
        (double)absolute + (double)measured_request(replay->workload, metric) * (double)metric->percent / PERCENT;
    float totals[MOMENTS] = {0};
    bool has_any = false;
    VEC_EACH (container, &replay->workload->containers) {
        if (!measures(metric, container) || !container->log || !container->log->totals[r]) continue;
        for (size_t t = 0; t < MOMENTS; t++) totals[t] += container->log->totals[r][t];
        has_any = true;
    }
    if (!has_any || target <= 0) return false;
    for (size_t t = 0; t < MOMENTS; t++)
        if (replay->seen[t]) replay->demand[t] = fmaxf(replay->demand[t], (float)(totals[t] / target));
    return true;
}

static void find_demand(struct replica_replay *replay) {
    const struct scaler *scaler = replay->workload->scaler;
    for (size_t t = 0; t < MOMENTS; t++) replay->demand[t] = scaler->demand ? scaler->demand[t] : NAN;
    if (scaler->hpa) {
        const struct hpa_metric *first = scaler->hpa->metrics.items;
        VEC_EACH (metric, &scaler->hpa->metrics) replay->is_partial |= !add_metric(replay, metric);
        if (scaler->hpa->metrics.len == 1 && first->resource == RESOURCE_CPU && first->percent) replay->only = first;
    }
    for (size_t t = 0; t < MOMENTS; t++) {
        if (isnan(replay->demand[t])) continue;
        replay->known++;
        replay->peak = MAX(replay->peak, replay->demand[t]);
    }
}

static int64_t pods_for(double demand) {
    static const double rounding_error = 1e-4;
    double bounded = MIN(demand - rounding_error, (double)UINT16_MAX);
    return (int64_t)bounded + (bounded > (double)(int64_t)bounded);
}

struct scaler_bounds {
    int64_t min, max;
    double stretch; /* By how much a smaller request multiplies the demand. */
};

/* Returns the mean over the known moments. `counts` may be NULL. */
static double run_scaler(const struct replica_replay *replay, struct scaler_bounds bounds, uint16_t *counts) {
    double tolerance = replay->workload->scaler->hpa ? hpa_tolerance : 0;
    int64_t pods = 0, sum = 0;
    for (size_t t = 0; t < MOMENTS; t++) {
        double demand = replay->demand[t] * bounds.stretch;
        if (isnan(demand)) continue;
        if (fabs(demand - (double)pods) > tolerance * (double)pods) pods = pods_for(demand);
        pods = MAX(MIN(pods, bounds.max), bounds.min);
        sum += pods;
        if (counts) counts[t] = (uint16_t)MIN(pods, UINT16_MAX);
    }
    return (double)sum / (double)MAX(replay->known, (size_t)1);
}

/* The highest count that the load asks for at least nine tenths of the time. */
static int64_t usual_floor(const struct replica_replay *replay, int64_t low, int64_t high) {
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        size_t below = 0;
        for (size_t t = 0; t < MOMENTS; t++) below += replay->demand[t] <= (float)(middle - 1);
        if (below * 10 > replay->known)
            high = middle - 1;
        else
            low = middle;
    }
    return low;
}

/* Where even the fewest replicas are mostly idle, a smaller request lets the HPA work again. */
static void try_smaller_requests(const struct replica_replay *replay, struct scaler_finding *finding, double *cost) {
    static const double step = 0.8, least_gain = 0.95;
    const struct planned_workload *workload = replay->workload;
    const struct container *largest = NULL;
    VEC_EACH (container, &workload->containers)
        if (measures(replay->only, container) &&
            (!largest || container->today->requests[RESOURCE_CPU] > largest->requests[RESOURCE_CPU]))
            largest = container->today;
    if (!largest) return;
    int64_t before = largest->requests[RESOURCE_CPU], whole = measured_request(workload, replay->only);
    for (int64_t cpu = before; (cpu = (int64_t)((double)cpu * step)) >= SMALLEST_CPU_REQUEST;) {
        struct scaler_bounds bounds = {
            .min = finding->min, .max = finding->max, .stretch = (double)whole / (double)(whole - before + cpu)};
        if (replay->peak * bounds.stretch > (double)bounds.max) break;
        int64_t requests[RESOURCE_COUNT] = {workload->requests_advised[RESOURCE_CPU] - before + cpu,
                                            workload->requests_advised[RESOURCE_MEMORY]};
        double tried = run_scaler(replay, bounds, NULL) * unit_prices_apply(&replay->facts->prices, requests);
        if (tried >= *cost * least_gain) continue;
        *cost = tried;
        finding->container = largest->name;
        finding->cpu = cpu;
    }
}

static void propose(const struct replica_replay *replay, struct scaler_finding *finding, double mean) {
    const struct planned_workload *workload = replay->workload;
    const struct scaler *scaler = workload->scaler;
    double pod_price = unit_prices_apply(&replay->facts->prices, workload->requests_advised);
    if (finding->verdict == SCALER_AT_MAX)
        finding->max = MAX(pods_for(replay->peak), scaler->max);
    else
        finding->min = usual_floor(replay, MIN(MAX(FEWEST_REPLICAS, workload->budget_floor), scaler->min), scaler->min);
    double cost =
        run_scaler(replay, (struct scaler_bounds){.min = finding->min, .max = finding->max, .stretch = 1}, NULL) *
        pod_price;
    if (finding->verdict == SCALER_AT_MIN && replay->only) try_smaller_requests(replay, finding, &cost);
    finding->has_proposal = finding->min != scaler->min || finding->max != scaler->max || finding->container;
    finding->worth = finding->has_proposal ? mean * pod_price - cost : 0;
}

static bool is_long_enough(int64_t length, int64_t min_history) {
    return !extent_is_thin(&(struct usage_extent){.last = length, .samples = INT32_MAX}, min_history);
}

static void judge(const struct replica_replay *replay, const uint16_t *counts, double mean) {
    const struct replica_facts *facts = replay->facts;
    const struct scaler *scaler = replay->workload->scaler;
    struct scaler_finding *finding = &replay->workload->finding;
    int64_t length = (facts->period.end - facts->period.start) * (int64_t)replay->known / MOMENTS;
    if (!replay->known || replay->is_partial || !is_long_enough(length, facts->min_history)) return;
    *finding = (struct scaler_finding){.verdict = SCALER_MOVES, .min = scaler->min, .max = scaler->max};
    size_t at_min = 0, at_max = 0;
    for (size_t t = 0; t < MOMENTS; t++) {
        if (isnan(replay->demand[t])) continue;
        at_min += counts[t] == scaler->min;
        at_max += counts[t] == scaler->max && pods_for(replay->demand[t]) >= scaler->max;
    }
    finding->at_min = (double)at_min / (double)replay->known;
    finding->at_max = (double)at_max / (double)replay->known;
    if (finding->at_max >= often)
        finding->verdict = SCALER_AT_MAX;
    else if (finding->at_min >= mostly && scaler->min > 0)
        finding->verdict = SCALER_AT_MIN;
    if (finding->verdict != SCALER_MOVES) propose(replay, finding, mean);
}

/* Old and new pods overlap for a moment in a rollout, which is no demand. */
static int64_t lasting_pods(const uint16_t *seen, size_t t) {
    return MIN(seen[t], MIN(seen[t ? t - 1 : t], seen[t + 1 < MOMENTS ? t + 1 : t]));
}

/* The pods that really ran count too, since a replay knows nothing of slow scaling down, or of other metrics. */
static void replay_scaler(struct replica_replay *replay, uint16_t *counts) {
    struct planned_workload *workload = replay->workload;
    const struct scaler *scaler = workload->scaler;
    find_demand(replay);
    double mean =
        run_scaler(replay, (struct scaler_bounds){.min = scaler->min, .max = scaler->max, .stretch = 1}, counts);
    judge(replay, counts, mean);
    int64_t sum = 0, known = 0;
    for (size_t t = replay->facts->known.first; t < replay->facts->known.end; t++) {
        bool is_known = replay->seen[t] || !isnan(replay->demand[t]) || (!scaler->min && !scaler->demand);
        int64_t ran = MAX(MIN(lasting_pods(replay->seen, t), scaler->max), scaler->min);
        counts[t] = (uint16_t)MIN(is_known ? MAX(counts[t], ran) : workload->replicas, UINT16_MAX);
        sum += is_known * counts[t];
        known += is_known;
    }
    if (known) workload->mean_replicas = (double)sum / (double)known;
}

void replicas_replay(struct arena *arena, const struct replica_facts *facts, struct planned_workload *workload) {
    workload->mean_replicas = (double)workload->replicas;
    if ((!workload->scaler && !workload->is_periodic) || facts->known.first >= facts->known.end) return;
    struct replica_replay replay = {.facts = facts, .workload = workload};
    bool has_history = workload->scaler && workload->scaler->demand;
    VEC_EACH (container, &workload->containers) {
        if (!container->log || !container->log->pods) continue;
        for (size_t t = 0; t < MOMENTS; t++) replay.seen[t] = MAX(replay.seen[t], container->log->pods[t]);
        has_history = true;
    }
    if (!has_history) return;
    workload->replicas_at = ARENA_ARRAY(arena, uint16_t, MOMENTS);
    if (workload->scaler) {
        replay_scaler(&replay, workload->replicas_at);
        return;
    }
    int64_t sum = 0;
    for (size_t t = facts->known.first; t < facts->known.end; t++) sum += workload->replicas_at[t] = replay.seen[t];
    workload->mean_replicas = (double)sum / (double)(facts->known.end - facts->known.first);
}

bool replicas_are_idle(const struct planned_workload *workload, int64_t min_history) {
    VEC_EACH (container, &workload->containers) {
        const struct usage_log *log = container->log;
        if (!log || !is_long_enough(log->last - log->first, min_history)) return false;
        struct proof proof = proof_replay(log, &(struct container){.requests = {IDLE_MILLICORES}});
        if (!(proof_cpu_share(&proof) * PERCENT < 1) || usage_log_peak(log, RESOURCE_CPU) > IDLE_PEAK_MILLICORES)
            return false;
    }
    return workload->can_sleep && workload->replicas > 0 && workload->containers.len;
}
