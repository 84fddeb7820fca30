#include "usage/prometheus_queries.h"

#include "model/sizing/history.h"
#include "prometheus/query.h"

#define STATE "kube_pod_container_"
#define BY_CONTAINER " by(namespace,pod,container)"
/* KRR's step. */
#define BUSY_STEP (75 * TIME_SECOND)
/* The kubelet restarts a container this long after its death, at the latest. */
#define LONGEST_BACK_OFF (5 * TIME_MINUTE)

int64_t history_step(const struct settings *settings) {
    enum { MAX_STEPS = 10000 };
    int64_t finest = (settings->history_length / MAX_STEPS / TIME_MINUTE + 1) * TIME_MINUTE;
    return settings->history_length / MAX_STEPS < settings->history_resolution ? settings->history_resolution : finest;
}

void history_add_matcher(struct buf *out, const char *label, const char *relation, const char *value) {
    buf_printf(out, ",%s%s", label, relation);
    promql_add_string(out, str_of(value));
}

/* cAdvisor also reports each pod as a whole, with no container name, and its pause container as POD. */
static const char *cadvisor(struct arena *arena, const struct history_scope *scope, const char *metric) {
    const struct settings *settings = scope->settings;
    struct buf out = {0};
    buf_printf(&out, "%s{%s!=\"\",%s!=\"POD\"", metric, settings->container_name_label, settings->container_name_label);
    if (*settings->cadvisor_job) history_add_matcher(&out, "job", "=", settings->cadvisor_job);
    history_add_matcher(&out, settings->container_namespace_label, "=~", scope->namespaces);
    history_add_matcher(&out, settings->container_pod_label, "=~", scope->pods);
    buf_printf(&out, "%s}", scope->matchers);
    return arena_take(arena, &out);
}

/* The labels of kube-state-metrics are fixed. */
static const char *state(struct arena *arena, const struct history_scope *scope, const char *metric,
                         const char *matcher) {
    struct buf out = {0};
    buf_printf(&out, STATE "%s{%s", metric, matcher);
    history_add_matcher(&out, "namespace", "=~", scope->namespaces);
    history_add_matcher(&out, "pod", "=~", scope->pods);
    buf_printf(&out, "%s}", scope->matchers);
    return arena_take(arena, &out);
}

static const char *killed(struct arena *arena, const struct history_scope *scope, bool has_restarted) {
    return state(arena, scope, has_restarted ? "status_last_terminated_reason" : "status_terminated_reason",
                 "reason=\"OOMKilled\"");
}

/* One of a container's series counts: a restart begins a new one, and two scrapers give two alike. */
static const char *per_container(struct arena *arena, const struct history_scope *scope, const char *choice,
                                 const char *expression) {
    const struct settings *settings = scope->settings;
    return arena_printf(arena, "%s by(%s,%s,%s)(%s)", choice, settings->container_namespace_label,
                        settings->container_pod_label, settings->container_name_label, expression);
}

/* A brief life fills no window whose samples could be counted, so its last two samples tell. */
static const char *scrape_interval(struct arena *arena, const struct history_scope *scope, const char *cpu) {
    if (scope->is_brief) return arena_printf(arena, "idelta(%s[90m])/irate(%s[90m])>0", cpu, cpu);
    return arena_printf(arena, "600/max_over_time(count_over_time(%s[10m])[%ldms:5m])", cpu, scope->step);
}

/* rate() divides by the whole window, however briefly the container lived, whereas a slope does not. VictoriaMetrics
 * gives a lone sample the slope 0. */
static const char *mean_cpu(struct arena *arena, const struct history_scope *scope, const char *cpu) {
    int64_t interval = scope->scrape_interval, window = scope->step + interval * 3 / 2;
    if (scope->is_brief)
        return arena_printf(arena, "deriv(%s[%ldms]) and count_over_time(%s[%ldms])>1", cpu, window, cpu, window);
    return arena_printf(arena, "rate(%s[%ldms])", cpu, scope->step > 2 * interval ? scope->step : 3 * interval);
}

static const char *finest_cpu(struct arena *arena, const struct history_scope *scope, const char *cpu) {
    return arena_printf(arena, "irate(%s[%ldms])", cpu, MAX(3 * scope->scrape_interval, TIME_MINUTE));
}

static const char *busy_cpu(struct arena *arena, const struct history_scope *scope, const char *cpu) {
    const char *rate = scope->is_brief || scope->scrape_interval >= BUSY_STEP
                           ? finest_cpu(arena, scope, cpu)
                           : arena_printf(arena, "rate(%s[%ldms])", cpu, BUSY_STEP);
    int64_t step = (scope->step / HISTORY_MAX_SUBQUERY_STEPS / BUSY_STEP + 1) * BUSY_STEP;
    return arena_printf(arena, "quantile_over_time(%g,(%s)[%ldms:%ldms])", BUSY_PERCENTILE,
                        per_container(arena, scope, "max", rate), scope->step, step);
}

/* The windows overlap, so that the one that is still open holds at least half an hour. */
static const char *throttling(struct arena *arena, const struct history_scope *scope) {
    int64_t window = scope->step * 3 / 2;
    return arena_printf(arena, "rate(%s[%ldms])/(rate(%s[%ldms])>0)",
                        cadvisor(arena, scope, "container_cpu_cfs_throttled_periods_total"), window,
                        cadvisor(arena, scope, "container_cpu_cfs_periods_total"), window);
}

/* A kill is a rise in restarts while the last end was an OOM kill, or a new end of that kind. Series are merged before
 * they are compared, since a redeployed kube-state-metrics tells old news in new series. The limit is the lowest since
 * the kill can have happened, as it may have been raised before the restart. */
static const char *kills(struct arena *arena, const struct history_scope *scope) {
    int64_t step = scope->step;
    const char *restarts = state(arena, scope, "status_restarts_total", "container!=\"\"");
    const char *now = arena_printf(arena, "max" BY_CONTAINER "(%s)", restarts), *end = killed(arena, scope, false);
    const char *ended = arena_printf(arena, "max" BY_CONTAINER "(max_over_time(%s[%ldms]))", end, step);
    const char *restarted = arena_printf(
        arena, "%s>max" BY_CONTAINER "(max_over_time(%s[10m] offset %ldms)) and max" BY_CONTAINER "(%s)==1", now,
        restarts, step, killed(arena, scope, true));
    const char *newly_ended = arena_printf(
        arena, "%s==1 unless max" BY_CONTAINER "(max_over_time(%s[1h] offset %ldms))==1", ended, end, step);
    return arena_printf(arena, "(min" BY_CONTAINER "(min_over_time(%s[%ldms])) or %s*0 or %s*0) and ((%s) or (%s))",
                        state(arena, scope, "resource_limits", "resource=\"memory\""), LONGEST_BACK_OFF + step, now,
                        ended, restarted, newly_ended);
}

static const char *highest(struct arena *arena, const struct history_scope *scope, const char *metric) {
    return arena_printf(arena, "max_over_time(%s[%ldms])", cadvisor(arena, scope, metric), scope->step);
}

const char *history_query(struct arena *arena, enum history_question question, const struct history_scope *scope) {
    const char *cpu = cadvisor(arena, scope, scope->settings->history_cpu_metric);
    switch (question) {
    case ASK_MEMORY:
        return per_container(arena, scope, "max", highest(arena, scope, scope->settings->history_memory_metric));
    case ASK_SCRAPE_INTERVAL: return per_container(arena, scope, "min", scrape_interval(arena, scope, cpu));
    case ASK_CPU: return per_container(arena, scope, "max", mean_cpu(arena, scope, cpu));
    case ASK_CPU_BURSTS:
        return per_container(arena, scope, "max",
                             arena_printf(arena, "max_over_time(%s[%ldms:%ldms])", finest_cpu(arena, scope, cpu),
                                          scope->step, scope->scrape_interval));
    case ASK_BUSY_CPU: return busy_cpu(arena, scope, cpu);
    case ASK_MEMORY_BURSTS:
        return per_container(arena, scope, "max", highest(arena, scope, "container_memory_max_usage_bytes"));
    case ASK_THROTTLING: return per_container(arena, scope, "max", throttling(arena, scope));
    default: return kills(arena, scope);
    }
}

const char *history_listing_query(struct arena *arena, enum history_listing listing,
                                  const struct history_scope *scope) {
    if (listing >= LIST_KILLED_AND_RESTARTED) return killed(arena, scope, listing == LIST_KILLED_AND_RESTARTED);
    const char *memory = cadvisor(arena, scope, scope->settings->history_memory_metric);
    return listing == LIST_CONTAINERS ? memory : arena_printf(arena, "max_over_time(timestamp(%s)[1h:1m])", memory);
}
