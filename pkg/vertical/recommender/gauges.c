#include "vertical/recommender/gauges.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/metrics.h"

#define OF_WORKLOAD "namespace", "kind", "workload"
static const struct metric replicas_metric = {.name = "workload_replicas",
                                              .help = "Pods that a workload under a VPA has now.",
                                              .type = METRIC_GAUGE,
                                              .labels = {OF_WORKLOAD}};
static const struct metric target_metric = {.name = "container_target",
                                            .help = "The recommended request, in cores or bytes.",
                                            .type = METRIC_GAUGE,
                                            .labels = {OF_WORKLOAD, "container", "resource"}};
static const struct metric request_metric = {.name = "container_request",
                                             .help = "The mean request in force over the pods, in cores or bytes.",
                                             .type = METRIC_GAUGE,
                                             .labels = {OF_WORKLOAD, "container", "resource"}};
static const struct metric *const families[] = {&target_metric, &request_metric, &replicas_metric};

/* The whole page of the largest cluster is tens of megabytes. */
enum { ROWS_PER_PART = 100 };

struct workload_gauges {
    const struct vpa *vpa; /* Retained, for its names and targets. */
    int64_t replicas;
    int64_t (*requests)[RESOURCE_COUNT]; /* For each of its recommendations. */
};

struct gauge_table {
    struct arena arena;
    VEC(struct workload_gauges) rows; /* Sorted by the VPA's key. */
};

struct gauges {
    pthread_mutex_t lock;
    struct gauge_table table;
};

static void render_row(struct buf *out, const struct workload_gauges *row, const struct metric *metric) {
    const struct vpa *vpa = row->vpa;
    if (metric == &replicas_metric) {
        metric_render(out, metric, (double)row->replicas, vpa->meta.namespace, vpa->target.kind, vpa->target.name);
        return;
    }
    for (size_t i = 0; i < vpa->status.containers.len; i++) {
        const struct recommendation *recommendation = &vpa->status.containers.items[i];
        RESOURCE_EACH (r) {
            int64_t amount =
                metric == &target_metric ? recommendation->amounts[ESTIMATE_TARGET][r] : row->requests[i][r];
            if (amount != AMOUNT_UNSET)
                metric_render(out, metric, (double)amount / (r == RESOURCE_CPU ? MILLICORES : 1), vpa->meta.namespace,
                              vpa->target.kind, vpa->target.name, recommendation->container, resource_name(r));
        }
    }
}

static size_t count_rows_up_to(const struct gauge_table *table, const char *key) {
    size_t low = 0, high = table->rows.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(table->rows.items[middle].vpa->meta.key, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The place is a family's number and the key of its last VPA so far, which still holds if a pass replaces the table. */
static bool render_part(void *context, struct buf *out, struct buf *place) {
    struct gauges *gauges = context;
    const struct gauge_table *table = &gauges->table;
    size_t family = place->len ? (size_t)(place->ptr[0] - '0') : 0;
    const char *last_key = place->len ? place->ptr + 1 : "";
    if (!*last_key) metric_render_header(out, families[family]);
    pthread_mutex_lock(&gauges->lock);
    size_t first = count_rows_up_to(table, last_key), end = MIN(first + ROWS_PER_PART, table->rows.len);
    for (size_t i = first; i < end; i++) render_row(out, &table->rows.items[i], families[family]);
    bool ends_family = end == table->rows.len;
    family += ends_family;
    buf_truncate(place, 0);
    buf_printf(place, "%zu%s", family, ends_family ? "" : table->rows.items[end - 1].vpa->meta.key);
    pthread_mutex_unlock(&gauges->lock);
    return family < COUNT(families);
}

struct gauges *gauges_open(void) {
    struct gauges *gauges = HEAP_NEW(struct gauges);
    *gauges = (struct gauges){.lock = PTHREAD_MUTEX_INITIALIZER};
    metrics_set_collector(render_part, gauges);
    return gauges;
}

static void release_table(struct gauge_table *table) {
    VEC_EACH (row, &table->rows) record_release(row->vpa);
    arena_release(&table->arena);
}

void gauges_close(struct gauges *gauges) {
    metrics_set_collector(NULL, NULL);
    release_table(&gauges->table);
    free(gauges);
}

static bool is_live(const struct pod *pod) { return !pod_finished(pod) && !pod->meta.deleted; }

/* With no pods it is the template's. */
static int64_t mean_request(const struct workload_usage *usage, const char *name, enum resource r) {
    double sum = 0, count = 0;
    SNAPSHOT_EACH (struct pod, pod, &usage->pods) {
        const struct container *container = is_live(pod) ? containers_find(&pod->containers, name) : NULL;
        if (!container) continue;
        sum += (double)MAX(container->granted[r], 0);
        count++;
    }
    const struct container *template = containers_find(&usage->workload->containers, name);
    return count ? amount_clamp(sum / count) : template ? template->requests[r] : AMOUNT_UNSET;
}

void gauges_update(struct gauges *gauges, const struct vpa_pass *pass, struct cache *vpas) {
    struct gauge_table table = {0};
    table.rows.items = ARENA_ARRAY(&table.arena, struct workload_gauges, pass->served.len);
    VEC_EACH (served, &pass->served) {
        const struct workload_usage *usage = &served->usage;
        const struct vpa *vpa =
            usage->workload && !served->twin ? cache_get(vpas, usage->namespace, usage->vpa->meta.name) : NULL;
        if (!vpa) continue;
        const recommendations *containers = &vpa->status.containers;
        struct workload_gauges *row = &table.rows.items[table.rows.len++];
        *row = (struct workload_gauges){.vpa = vpa,
                                        .requests = arena_alloc(&table.arena, containers->len * sizeof *row->requests)};
        SNAPSHOT_EACH (struct pod, pod, &usage->pods) row->replicas += is_live(pod);
        for (size_t i = 0; i < containers->len; i++)
            RESOURCE_EACH (r) row->requests[i][r] = mean_request(usage, containers->items[i].container, r);
    }
    pthread_mutex_lock(&gauges->lock);
    struct gauge_table old = gauges->table;
    gauges->table = table;
    pthread_mutex_unlock(&gauges->lock);
    release_table(&old);
}
