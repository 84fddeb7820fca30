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

static void advise(struct report *report, struct workload_report *workload) {
    const struct usage_query *query = &report->query;
    struct advice_facts facts = usage_facts(&workload->usage, query->settings, query->now);
    usage_add_reported_kills(&workload->usage, query->settings);
    HISTORY_EACH (history, &workload->history) {
        if (!history->present) continue;
        struct container_report *container = report_find_container(workload, history->name);
        if (!container) container = report_add_container(report, workload, history->name);
        container->advice = advice_for(&facts, history);
    }
}

bool report_advise(struct report *report, const struct usage_source *only, struct error *err) {
    struct usage_query *query = &report->query;
    if (!query->workloads.len && !query->file) return true;
    if (!(only ? usage_read(only, query, err) : usage_read_best(query, report->origins, err))) return false;
    if (only) report->origins[only - usage_sources] = query->origin;
    VEC_EACH (checkpoint, &query->unreadable)
        usage_warn(query, "checkpoint %s is left out: %s", checkpoint->key, checkpoint->cause);
    VEC_EACH (workload, &report->workloads) advise(report, *workload);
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

void report_add_totals(const struct workload_report *workload, struct request_totals *totals) {
    int64_t replicas = report_replicas(workload);
    VEC_EACH (container, &workload->containers) {
        RESOURCE_EACH (r) {
            int64_t target = container->advice.recommendation.amounts[ESTIMATE_TARGET][r],
                    request = MAX(container->requests[r], 0);
            if (target == AMOUNT_UNSET) continue;
            int64_t *sum = target < request ? &totals->freed[r] : &totals->added[r];
            *sum = MIN(*sum + fraction_down(llabs(target - request), replicas, 1), POD_RESOURCES_MAX);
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
