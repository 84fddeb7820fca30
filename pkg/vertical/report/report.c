#include "vertical/report/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "objects/pod_resources.h"

enum { MAX_KEY = 1024 };
#define KEY_FORMAT "%s\t%s\t%s"

void report_open(struct report *report) {
    report->query.arena = &report->arena;
    if (report->query.kube) report->cluster.caches = caches_open(report->query.kube, CACHES_LIST);
}

void report_close(struct report *report) {
    owners_close(report->owners);
    VEC_EACH (workload, &report->workloads) {
        history_release(&(*workload)->history);
        record_release((*workload)->usage.workload);
    }
    snapshot_release(&report->query.pods);
    snapshot_release(&report->vpa_snapshot);
    struct constraint_reader cluster = report->cluster;
    constraint_reader_close(&report->cluster);
    workloads_close(cluster.workloads);
    caches_close(cluster.caches);
    map_release(&report->by_name);
    arena_release(&report->arena);
}

struct workload_report *report_find(const struct report *report, const char *namespace, const char *kind,
                                    const char *name) {
    char key[MAX_KEY];
    snprintf(key, sizeof key, KEY_FORMAT, namespace, kind, name);
    return map_get(&report->by_name, key);
}

struct workload_report *report_add(struct report *report, const char *namespace, const char *kind, const char *name) {
    struct arena *arena = &report->arena;
    struct workload_report *workload = ARENA_NEW(arena, struct workload_report);
    workload->usage = (struct workload_usage){.namespace = arena_text(arena, namespace),
                                              .kind = arena_text(arena, kind),
                                              .name = arena_text(arena, name),
                                              .history = &workload->history};
    map_put(&report->by_name, arena_printf(arena, KEY_FORMAT, namespace, kind, name), workload);
    workload->namesake =
        map_put(&report->by_name, arena_printf(arena, KEY_FORMAT, namespace, REPORT_ANY_KIND, name), workload);
    *VEC_PUSH(arena, &report->workloads) = workload;
    *VEC_PUSH(arena, &report->query.workloads) = &workload->usage;
    return workload;
}

struct container_report *report_find_container(const struct workload_report *workload, const char *name) {
    VEC_EACH (container, &workload->containers)
        if (text_equal(container->name, name)) return container;
    return NULL;
}

struct container_report *report_add_container(struct report *report, struct workload_report *workload,
                                              const char *name) {
    struct container_report *container = VEC_PUSH(&report->arena, &workload->containers);
    *container = (struct container_report){.name = name, .requests = {AMOUNT_UNSET, AMOUNT_UNSET}};
    return container;
}

/* For a source with no history: from the runs whose pods are still there. */
static double mean_of_pods(const struct snapshot *pods, int64_t now) {
    int64_t first = now, running = 0;
    SNAPSHOT_EACH (struct pod, pod, pods) {
        if (!pod->started) continue;
        int64_t end = pod_finished(pod) ? pod->started : now;
        VEC_EACH (container, &pod->containers) end = MAX(end, container->run_ended);
        first = MIN(first, pod->started);
        running += MAX(end - pod->started, 0);
    }
    return first < now ? (double)running / (double)(now - first) : 0;
}

/* Each sample is a minute of one pod's life, or a reading. Runs fall short of the last period's end, so the time goes
 * up to now. */
static double mean_pods(const struct workload_report *workload, int64_t now) {
    if (!text_equal(workload->usage.kind, "CronJob")) return (double)report_replicas(workload);
    struct usage_extent most = {0};
    HISTORY_EACH (container, &workload->history)
        if (history_extent(container)->samples > most.samples) most = *history_extent(container);
    if (!most.samples || now - most.first < TIME_HOUR) return mean_of_pods(&workload->usage.pods, now);
    return (double)(most.samples * MAX(workload->reading_interval, TIME_MINUTE)) /
           (double)(MAX(now, most.last) - most.first);
}

static void advise(struct report *report, struct workload_report *workload) {
    const struct usage_query *query = &report->query;
    struct advice_facts facts = usage_facts(&workload->usage, query->settings, query->now);
    workload->mean_pods = mean_pods(workload, query->now);
    usage_add_reported_kills(&workload->usage, query->settings);
    HISTORY_EACH (history, &workload->history) {
        if (!history->present) continue;
        struct container_report *container = report_find_container(workload, history->name);
        if (!container) container = report_add_container(report, workload, history->name);
        container->advice = advice_for(&facts, history);
    }
}

/* Readings that are further apart than this belong to different runs. */
#define LONGEST_READING_INTERVAL (15 * TIME_MINUTE)

/* `context` is the query as the caller made it. */
static void observe(void *context, const struct usage_source *source, const struct workload_usage *usage,
                    const struct series *series) {
    const struct usage_query *callers = context;
    if (callers->observe) callers->observe(callers->observer, source, usage, series);
    if (series->step || series->kind > SERIES_MEMORY || !text_equal(usage->kind, "CronJob")) return;
    int64_t shortest = TIME_NEVER;
    for (size_t i = 1; i < series->count; i++)
        shortest = MIN(shortest, series->samples[i].time - series->samples[i - 1].time);
    if (shortest <= LONGEST_READING_INTERVAL) ((struct workload_report *)usage)->reading_interval = shortest;
}

static bool read_usage(struct report *report, const struct usage_source *only, struct error *err) {
    struct usage_query *query = &report->query, callers = *query;
    query->observe = observe;
    query->observer = &callers;
    bool ok = only ? usage_read(only, query, err) : usage_read_best(query, report->origins, err);
    query->observe = callers.observe;
    query->observer = callers.observer;
    return ok;
}

bool report_advise(struct report *report, const struct usage_source *only, struct error *err) {
    struct usage_query *query = &report->query;
    if (!query->workloads.len && !query->file) return true;
    if (!read_usage(report, only, err)) return false;
    if (only) report->origins[only - usage_sources] = query->origin;
    VEC_EACH (checkpoint, &query->unreadable)
        usage_warn(query, "checkpoint %s is left out: %s", checkpoint->key, checkpoint->cause);
    VEC_EACH (workload, &report->workloads) {
        advise(report, *workload);
        HISTORY_EACH (container, &(*workload)->history) history_forget_pods(container, NULL, NULL);
    }
    return true;
}

int64_t report_replicas(const struct workload_report *workload) {
    const struct workload_usage *usage = &workload->usage;
    /* A Deployment at zero may have pods all the same: those of a Rollout that runs its template. */
    if (usage->workload && usage->workload->replicas > 0) return usage->workload->replicas;
    int64_t live = 0;
    SNAPSHOT_EACH (struct pod, pod, &usage->pods) live += !pod_finished(pod) && !pod->meta.deleted;
    return live;
}

static void add_for_pods(int64_t *sum, int64_t each, double pods) {
    if (each > 0) *sum = (int64_t)MIN((double)*sum + (double)each * pods, (double)POD_RESOURCES_MAX);
}

void report_add_totals(const struct workload_report *workload, struct request_totals *totals) {
    /* Nobody can change a Job's template. */
    if (text_equal(workload->usage.kind, "Job")) return;
    VEC_EACH (container, &workload->containers) {
        RESOURCE_EACH (r) {
            int64_t target = container->advice.recommendation.amounts[ESTIMATE_TARGET][r],
                    growth = container->growth[r];
            add_for_pods(growth < 0 ? &totals->freed[r] : &totals->added[r], llabs(growth), workload->mean_pods);
            if (target != AMOUNT_UNSET && bound_holds_back(container->bounds[r]))
                add_for_pods(&totals->held[r], container->requests[r] + MIN(growth, 0) - target, workload->mean_pods);
        }
    }
}

struct ranked {
    int64_t rank;
    struct workload_report *workload;
};

static int64_t rank_of(const struct workload_report *workload, const char *order) {
    if (text_equal(order, "name")) return 0;
    enum resource r = text_equal(order, "cpu") ? RESOURCE_CPU : RESOURCE_MEMORY;
    struct request_totals totals = {0};
    int64_t history = 0, targets = 0;
    report_add_totals(workload, &totals);
    VEC_EACH (container, &workload->containers) {
        history = MAX(history, extent_length(history_extent(container->advice.history)));
        targets += MAX(container->advice.recommendation.amounts[ESTIMATE_TARGET][r], 0);
    }
    if (text_equal(order, "history")) return history;
    return workload->usage.workload ? totals.added[r] - totals.freed[r] : -targets;
}

static int compare_ranked(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    int order = strcmp(a->workload->usage.namespace, b->workload->usage.namespace);
    if (!order) order = strcmp(a->workload->usage.name, b->workload->usage.name);
    return order ? order : strcmp(a->workload->usage.kind, b->workload->usage.kind);
}

void report_sort(struct report *report, const char *order) {
    size_t count = report->workloads.len;
    struct workload_report **workloads = report->workloads.items;
    struct ranked *ranked = ARENA_ARRAY(&report->arena, struct ranked, count + 1);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (struct ranked){.rank = rank_of(workloads[i], order), .workload = workloads[i]};
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    for (size_t i = 0; i < count; i++) workloads[i] = ranked[i].workload;
}
