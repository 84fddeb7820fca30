#include "usage/usage.h"

bool usage_read(const struct usage_source *source, struct usage_query *query, struct error *err) {
    query->source = source;
    query->timeline_start = query->timeline_end = 0;
    bool ok = source->read(query, err);
    VEC_EACH (usage, &query->workloads)
        HISTORY_EACH (container, (*usage)->history)
            if (container->forecast) forecast_settle(container->forecast, history_cpu_ceiling(container));
    return ok;
}

static void add_kills(const struct workload_usage *usage, const oom_kills *kills, const struct settings *settings) {
    if (!kills) return;
    VEC_EACH (kill, kills) {
        struct container_history *container = history_container(usage->history, kill->container, settings);
        if (kill->time > container->kills_counted_until)
            history_add_kill(container, (struct sample){.time = kill->time, .amount = kill->level});
    }
}

/* A pod's status gives an old kill beside the present limit. Counted again after a resize, it would ask for more memory
 * each time that it had been given some. */
void usage_add_reported_kills(const struct workload_usage *usage, const struct settings *settings) {
    if (usage->workload) add_kills(usage, usage->workload->kills, settings);
    SNAPSHOT_EACH (struct pod, pod, &usage->pods) add_kills(usage, pod->kills, settings);
    HISTORY_EACH (container, usage->history) container->kills_counted_until = history_last_kill(container);
}

struct advice_facts usage_facts(const struct workload_usage *usage, const struct settings *settings, int64_t now) {
    return (struct advice_facts){.history = usage->history,
                                 .vpa = usage->vpa,
                                 .template = usage->workload ? &usage->workload->containers : NULL,
                                 .settings = settings,
                                 .now = now};
}

const char *usage_namespace(const struct usage_query *query) {
    const char *namespace = query->workloads.len ? query->workloads.items[0]->namespace : NULL;
    VEC_EACH (usage, &query->workloads)
        if (!text_equal((*usage)->namespace, namespace)) return NULL;
    return namespace;
}

void usage_warn(struct usage_query *query, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    const char *warning = arena_take(query->arena, &text);
    *VEC_PUSH(query->arena, &query->warnings) = warning;
}

void usage_progress(const struct usage_query *query, const char *activity, int64_t done, int64_t total) {
    if (query->progress) query->progress(activity, done, total);
}

struct container_history *usage_take(const struct usage_query *query, const struct workload_usage *usage,
                                     struct workload_history *history, const struct series *series) {
    if (!series->count) return NULL;
    struct container_history *container = history_container(history, series->container, query->settings);
    if (query->keeps_timelines && query->timeline_end && !container->timeline)
        container->timeline = timeline_new(query->timeline_start, query->timeline_end);
    if (series->kind == SERIES_CPU &&
        strategy_for(usage->vpa, query->settings)->follows != (container->forecast != NULL))
        history_set_forecast(container, container->forecast ? NULL : forecast_new());
    /* A pod that is gone will get no more samples. */
    struct sample_cursor passing = {0}, *cursor = map_get(&container->pods, series->pod);
    if (!cursor)
        cursor = snapshot_find(&usage->pods, series->namespace, series->pod) ? history_cursor(container, series->pod)
                                                                             : &passing;
    const struct container_policy *policy = advice_policy(usage->vpa, series->container);
    if (!history_add(container, cursor, series, query->settings, policy)) return NULL;
    if (query->observe) query->observe(query->observer, query->source, usage, series);
    return container;
}

void usage_note_source(const struct usage_query *query, struct workload_usage *usage) {
    HISTORY_EACH (container, usage->history)
        if (!usage->source && container->present && aggregate_has_samples(&container->aggregate))
            usage->source = query->source;
}

void usage_claim(struct arena *arena, struct map *claims, const char *key, size_t index) {
    struct usage_claim *claim = ARENA_NEW(arena, struct usage_claim);
    *claim = (struct usage_claim){.index = index, .next = map_put(claims, key, claim)};
}

struct map usage_claim_pods(const struct usage_query *query, struct arena *arena) {
    struct map claims = {0};
    for (size_t i = 0; i < query->workloads.len; i++)
        SNAPSHOT_EACH (struct pod, pod, &query->workloads.items[i]->pods) usage_claim(arena, &claims, pod->meta.key, i);
    return claims;
}
