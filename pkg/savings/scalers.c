#include "savings/scalers.h"

#include <math.h>

#include "horizontal/spec.h"
#include "objects/disruption_budget.h"
#include "prometheus/query.h"

struct load_query {
    const struct scale_policy *policy;
    struct scaler *scaler;
    double goal; /* The load of one pod. */
    struct period period;
    float *demand;
};

struct budget_floor {
    struct record meta;
    struct selector pods;
    int64_t replicas;
};

/* The status tells only what the present replicas need. A maxUnavailable is met at any count. */
static bool decode_budget(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct budget_floor *budget = record;
    struct str least = str_of(json_text(object, "spec.minAvailable"));
    bool is_percent = str_strip_suffix(&least, "%");
    int64_t amount;
    if (!str_to_int(least, &amount)) return false;
    budget->pods = selector_decode(arena, json_at(object, "spec.selector"));
    budget->replicas = !is_percent        ? MIN(amount, INT32_MAX) + 1
                       : amount < PERCENT ? fraction_up(PERCENT, 1, PERCENT - amount)
                                          : INT32_MAX;
    return true;
}

static bool read_all(struct scaler_index *scalers, struct cache_source source, struct snapshot *records,
                     const char *consequence) {
    struct report *report = scalers->report;
    struct cache *cache = caches_acquire(report->cluster.caches, &source);
    struct error err;
    bool ok = cache_ready(cache, &err);
    if (ok)
        *records = cache_snapshot(cache, NULL);
    else if (err.kind != ERROR_NOT_FOUND)
        usage_warn(&report->query, "%s: %s", consequence, err.message);
    caches_release(report->cluster.caches, cache);
    return ok;
}

static struct scaler *add_scaler(struct scaler_index *scalers, const struct record *meta,
                                 const struct target_ref *target, struct scaler scaler) {
    struct arena *arena = &scalers->report->arena;
    const struct workload_report *workload = report_find(scalers->report, meta->namespace, target->kind, target->name);
    if (!workload) return NULL;
    struct target_ref own = target_ref_of(workload->usage.workload);
    if (*target->api_version && !target_ref_equal(target, &own)) return NULL;
    struct id_slot *slot = id_map_at(arena, &scalers->by_workload, id_mix(0, (uintptr_t)workload));
    return slot->value = memcpy(ARENA_NEW(arena, struct scaler), &scaler, sizeof scaler);
}

/* An HPA that another object controls is changed through that one. */
static void add_hpa(struct scaler_index *scalers, const struct hpa *hpa) {
    const struct owner *owner = &hpa->meta.owner;
    add_scaler(scalers, &hpa->meta, &hpa->target,
               (struct scaler){.kind = text_or(owner->kind, kube_hpas.kind),
                               .name = text_or(owner->name, hpa->meta.name),
                               .min = hpa->min,
                               .max = MAX(hpa->max, hpa->min),
                               .hpa = hpa});
}

static bool can_idle(const struct scale_policy *policy, const struct settings *settings) {
    struct timetable timetable;
    return policy_timetable(policy, settings, &timetable, &(struct error){0}) && !timetable.is_fixed &&
           !timetable.least;
}

static void add_policy(struct scaler_index *scalers, const struct scale_policy *policy) {
    struct report *report = scalers->report;
    struct load_rules rules = {0};
    struct error err;
    enum policy_mode mode = policy_mode(policy);
    /* Under schedules no one pair of bounds held all the time, least of all that of the HPA now, so the pods that ran
     * count. */
    bool has_bounds = !policy->schedules.len, is_replayed = has_bounds && mode == POLICY_MODE_LOAD;
    if (policy->paused || (has_bounds && mode == POLICY_MODE_RESOURCES)) return;
    if (is_replayed && !policy_resolve(policy, report->query.settings, &rules, &err)) {
        usage_warn(&report->query, "policy %s is not replayed: %s", policy->meta.key, err.message);
        return;
    }
    bool is_fixed = has_bounds && mode == POLICY_MODE_FIXED;
    struct scaler *scaler =
        add_scaler(scalers, &policy->meta, &policy->target,
                   (struct scaler){.kind = kube_scale_policies.kind,
                                   .name = policy->meta.name,
                                   .min = is_fixed ? policy->max : rules.min,
                                   .max = is_fixed    ? policy->max
                                          : rules.max ? rules.max
                                                      : MAX_REPLICAS,
                                   .can_idle = !is_fixed && can_idle(policy, report->query.settings)});
    /* One load of several would understate the count, so such a policy counts by the pods that ran. */
    if (scaler && is_replayed && policy->loads.len == 1 && !text_empty(policy->load.query))
        *VEC_PUSH(&report->arena, &scalers->queries) =
            (struct load_query){.policy = policy, .scaler = scaler, .goal = rules_goal(&rules)};
}

void scalers_read(struct scaler_index *scalers) {
    if (!scalers->report->workloads.len) return;
    const char *namespace = scalers->report->cluster.namespace;
    read_all(scalers, hpa_source(namespace), &scalers->hpas, "HPAs are not replayed");
    read_all(scalers, scale_policy_source(namespace), &scalers->policies, "load policies are not replayed");
    SNAPSHOT_EACH (struct hpa, hpa, &scalers->hpas) add_hpa(scalers, hpa);
    SNAPSHOT_EACH (struct scale_policy, policy, &scalers->policies) add_policy(scalers, policy);
    struct cache_source budgets = {
        .query = {.resource = disruption_budget_source.query.resource, .namespace = namespace},
        .record_size = sizeof(struct budget_floor),
        .decode = decode_budget};
    scalers->knows_budgets =
        scalers->by_workload.len && read_all(scalers, budgets, &scalers->budgets, "no minimum is lowered");
}

static bool take_load(void *context, const struct prometheus_series *series, struct error *err) {
    struct load_query *query = context;
    if (query->scaler->demand) return error_set(err, ERROR_INVALID, "its query gives several series");
    int64_t step = (query->period.end - query->period.start) / MOMENTS + TIME_SECOND;
    size_t at = 0;
    for (size_t t = 0; t < MOMENTS; t++) {
        int64_t time = period_moment(query->period, t);
        while (at < series->count && series->points[at].time < time - step / 2) at++;
        double load = at < series->count && series->points[at].time <= time + step ? series->points[at].value : NAN;
        query->demand[t] = load >= 0 && load <= MAX_LOAD ? (float)(load / query->goal) : NAN;
    }
    query->scaler->demand = query->demand;
    return true;
}

static bool read_load(struct load_query *query, struct prometheus *prometheus, struct error *err) {
    if (!prometheus) return error_set(err, ERROR_NOT_FOUND, "there is no Prometheus to ask");
    struct prometheus_query range = {.text = query->policy->load.query,
                                     .start = period_moment(query->period, 0),
                                     .end = query->period.end,
                                     .step = MAX((query->period.end - query->period.start) / MOMENTS, TIME_SECOND),
                                     .visit = take_load,
                                     .context = query};
    return prometheus_query(prometheus, &range, err) &&
           (!range.partial || error_set(err, ERROR_UNAVAILABLE, "Prometheus could reach only part of its data")) &&
           (query->scaler->demand || error_set(err, ERROR_NOT_FOUND, "its query gives nothing for that time"));
}

void scalers_read_loads(struct scaler_index *scalers, struct prometheus *prometheus, struct period period) {
    struct report *report = scalers->report;
    if (period.end <= period.start) return;
    VEC_EACH (query, &scalers->queries) {
        struct error err;
        usage_progress(&report->query, "Reading past load", query - scalers->queries.items,
                       (int64_t)scalers->queries.len);
        query->period = period;
        query->demand = ARENA_ARRAY(&report->arena, float, MOMENTS);
        if (read_load(query, prometheus, &err)) continue;
        query->scaler->demand = NULL;
        usage_warn(&report->query, "policy %s counts by the pods that ran, and is not replayed: %s",
                   query->policy->meta.key, err.message);
    }
}

void scalers_release(struct scaler_index *scalers) {
    snapshot_release(&scalers->hpas);
    snapshot_release(&scalers->policies);
    snapshot_release(&scalers->budgets);
}

const struct scaler *scalers_find(const struct scaler_index *scalers, const struct workload_report *workload) {
    return id_map_get(&scalers->by_workload, id_mix(0, (uintptr_t)workload)).value;
}

int64_t scalers_budget_floor(const struct scaler_index *scalers, const char *namespace,
                             const struct labels *pod_labels) {
    if (!scalers->knows_budgets || !pod_labels) return INT32_MAX;
    struct snapshot budgets = snapshot_namespace(&scalers->budgets, namespace);
    int64_t floor = 0;
    SNAPSHOT_EACH (struct budget_floor, budget, &budgets)
        if (selector_matches(&budget->pods, pod_labels)) floor = MAX(floor, budget->replicas);
    return floor;
}
