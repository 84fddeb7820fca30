/* Load as the CPU or memory that the pods use, from the metrics API. Under a percentage the load is the sum of each
 * pod's percentage, and otherwise of its millicores or bytes. */
#include "base/clock.h"
#include "base/map.h"
#include "base/timestamp.h"
#include "horizontal/sources/sources.h"
#include "kube/cache.h"
#include "objects/pod_metrics.h"
#include "json/json.h"

/* The metrics server measures this often as it is usually set up, and once a minute at the slowest. */
#define METRICS_RESOLUTION (15 * TIME_SECOND)
#define OLDEST_SAMPLE (3 * TIME_MINUTE)
/* A pod that turned ready more recently may have no sample yet. */
#define FIRST_SAMPLE_WAIT (2 * TIME_MINUTE)

struct resource_round {
    const struct load_reading *reading;
    int64_t now;
    bool in_percent;
    struct map awaited; /* the pods without a whole sample so far, by name */
    double sum;
    size_t sampled;
    bool lags; /* Some sample is from before a pod left, and lacks the share that it has taken over since. */
};

static bool is_named(const struct load_spec *spec) { return !text_empty(spec->goal); }

static bool is_percentage(const struct load_spec *spec) {
    struct resource_goal goal;
    struct error invalid;
    return resource_goal_parse(spec->resource, spec->goal, &goal, &invalid) && goal.percent;
}

static const char *describe(struct arena *arena, const struct load_spec *spec) {
    return arena_printf(arena, "the pods' %s%s, from the metrics API", resource_name(spec->resource),
                        is_percentage(spec) ? " as a share of their request" : "");
}

/* The template's requests come first, so that resizing a pod in place does not move the threshold. 0 if one lacks. */
static int64_t request_of(const struct pod *pod, const struct workload *target, enum resource resource) {
    if (pod->own_requests[resource])
        return target->own_requests[resource] ? target->own_requests[resource] : pod->own_requests[resource];
    int64_t sum = 0;
    VEC_EACH (container, &pod->containers) {
        if (container->role == CONTAINER_INIT) continue;
        const struct container *model = containers_find(&target->containers, container->name);
        int64_t request = (model && model->requests[resource] > 0 ? model : container)->requests[resource];
        if (request < 0) return 0;
        sum += MIN(request, (int64_t)MAX_LOAD);
    }
    return sum;
}

/* What a program burns as it starts is not load. Counting it would make each new pod ask for another. */
static bool is_of_start_up(const struct resource_round *round, const struct pod *pod,
                           const struct pod_metrics *metrics) {
    return round->reading->spec->resource == RESOURCE_CPU && pod->ready &&
           round->now - pod->ready_changed < FIRST_SAMPLE_WAIT && metrics->start < pod->ready_changed;
}

static bool add_sample(void *context, const struct json *item, struct error *err) {
    struct resource_round *round = context;
    const struct load_spec *spec = round->reading->spec;
    struct pod_metrics metrics = pod_metrics_decode(item);
    const struct pod *pod = map_get(&round->awaited, metrics.pod);
    if (!pod || round->now - metrics.end > OLDEST_SAMPLE || is_of_start_up(round, pod, &metrics)) return true;
    double used = 0;
    bool is_whole = true;
    VEC_EACH (container, &pod->containers) {
        int64_t amount =
            container_metrics_decode(json_find(metrics.containers, "name", container->name)).usage[spec->resource];
        used += (double)MAX(amount, 0);
        is_whole = is_whole && (amount >= 0 || container->role == CONTAINER_INIT || container->terminated);
    }
    int64_t request = request_of(pod, round->reading->target, spec->resource);
    if (round->in_percent && request == 0)
        return error_set(err, ERROR_INVALID, "pod %s lacks a %s request to measure a percentage against",
                         pod->meta.name, resource_name(spec->resource));
    round->sum += round->in_percent ? used * PERCENT / (double)request : used;
    round->sampled++;
    round->lags = round->lags || metrics.start < round->reading->pod_left_at;
    if (is_whole) map_remove(&round->awaited, pod->meta.name);
    return true;
}

static bool feed_splitter(void *splitter, struct str bytes, struct error *err) {
    return json_splitter_feed(splitter, bytes, err);
}

/* Readings have their own pace, and must not use up the allowance for writes. */
static bool list_samples(struct resource_round *round, struct error *err) {
    const struct load_reading *reading = round->reading;
    struct arena arena = {0};
    const struct kube_query query = {.resource = &kube_pod_metrics,
                                     .namespace = reading->target->meta.namespace,
                                     .label_selector = selector_text(&arena, &reading->target->selector)};
    const struct kube_request request = {
        .path = kube_query_path(&arena, &query), .timeout = reading->timeout, .urgent = true};
    struct json_splitter splitter = {.key = "items", .key_depth = 1, .visit = add_sample, .context = round};
    bool ok = kube_stream(reading->clients->kube, &request, feed_splitter, &splitter, err) &&
              json_splitter_finish(&splitter, &arena, err);
    json_splitter_release(&splitter);
    arena_release(&arena);
    return ok || pod_metrics_explain_unlisted(err);
}

/* A pod that is neither ready nor measured has no container running. */
static void judge_extent(const struct resource_round *round, struct load_reading *reading, struct error *err) {
    if (round->lags) reading->extent = READING_EARLY;
    MAP_EACH (entry, &round->awaited) {
        const struct pod *pod = entry->value;
        if (!pod->ready || reading->extent == READING_PARTIAL) continue;
        reading->extent = round->now - pod->ready_changed < FIRST_SAMPLE_WAIT ? READING_EARLY : READING_PARTIAL;
        error_fill(err, ERROR_NOT_FOUND, "the metrics API has no recent sample of pod %s", pod->meta.name);
    }
}

static bool read_load(struct load_reading *reading, struct error *err) {
    struct resource_round round = {.reading = reading, .now = clock_wall(), .in_percent = is_percentage(reading->spec)};
    SNAPSHOT_EACH (struct pod, pod, &reading->pods) map_put(&round.awaited, pod->meta.name, (void *)pod);
    bool ok = list_samples(&round, err);
    if (ok) judge_extent(&round, reading, err);
    map_release(&round.awaited);
    reading->load = round.sum;
    /* Pods share out CPU, but each brings its own memory, so a rollout's surge must not add to that. */
    if (reading->spec->resource == RESOURCE_MEMORY && round.sampled > (size_t)reading->replicas)
        reading->load *= (double)reading->replicas / (double)round.sampled;
    return ok;
}

const struct load_source load_source_resource = {.name = "metrics",
                                                 .failure = "MetricsFailed",
                                                 .reads_pods = true,
                                                 .interval = METRICS_RESOLUTION,
                                                 .suspects_per_tenant = SUSPECTS_AT_SHARED_SERVER,
                                                 .is_named = is_named,
                                                 .describe = describe,
                                                 .read = read_load};
