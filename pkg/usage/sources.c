#include "usage/sources.h"

#include "usage/checkpoints.h"
#include "usage/csv.h"
#include "usage/live.h"
#include "usage/prometheus.h"

const struct usage_source usage_sources[USAGE_SOURCE_COUNT] = {
    [USAGE_PROMETHEUS] = {.name = "prometheus", .read = prometheus_read_usage},
    [USAGE_CHECKPOINTS] = {.name = "checkpoints", .read = checkpoints_read_usage},
    [USAGE_METRICS_API] = {.name = "metrics-api", .read = live_read_usage},
    [USAGE_CSV] = {.name = "csv", .read = csv_read_usage},
};

const struct usage_source *usage_source_named(const char *name) {
    for (size_t i = 0; i < COUNT(usage_sources); i++)
        if (text_equal(usage_sources[i].name, name)) return &usage_sources[i];
    return NULL;
}

static workload_usage_list without_usage(struct arena *arena, const workload_usage_list *all) {
    workload_usage_list waiting = {0};
    VEC_EACH (usage, all)
        if (!(*usage)->source) *VEC_PUSH(arena, &waiting) = *usage;
    return waiting;
}

bool usage_read_best(struct usage_query *query, const char *origins[USAGE_SOURCE_COUNT], struct error *err) {
    workload_usage_list all = query->workloads;
    bool ok = true;
    for (enum usage_source_id id = USAGE_PROMETHEUS; ok && id <= USAGE_METRICS_API; id++) {
        query->workloads = without_usage(query->arena, &all);
        if (!query->workloads.len) break;
        bool is_read = usage_read(&usage_sources[id], query, err);
        origins[id] = query->origin;
        if (is_read) continue;
        if (id == USAGE_PROMETHEUS && query->prometheus) {
            ok = false;
        } else if (id == USAGE_METRICS_API && query->workloads.len == all.len) {
            error_prefix(err, "there is no history in Prometheus or checkpoints, and no live usage");
            ok = error_hint(err, "give --prometheus URL or -f usage.csv");
        } else if (err->kind != ERROR_NOT_FOUND) {
            usage_warn(query, "going on without %s: %s", usage_sources[id].name, err->message);
        }
    }
    query->workloads = all;
    return ok;
}
