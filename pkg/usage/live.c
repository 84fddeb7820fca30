#include "usage/live.h"

#include "base/clock.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "usage/metrics_api.h"

/* metrics-server has new figures every 15 s at best. A short watch still takes a few readings. */
#define LONGEST_PAUSE (15 * TIME_SECOND)
#define PROGRESS_TICK (TIME_SECOND / 4)
enum { FEWEST_READINGS = 8 };

struct sampler {
    struct usage_query *query;
    struct map claims;
    int64_t started;
    const struct pod *ahead; /* One whose reading is dated in the future. */
};

static void take_reading(void *context, const struct series reading[RESOURCE_COUNT]) {
    struct sampler *sampler = context;
    const struct usage_query *query = sampler->query;
    const struct pod *pod = snapshot_find(&query->pods, reading->namespace, reading->pod);
    const struct usage_claim *claims =
        pod && pod->phase != POD_PENDING ? map_get(&sampler->claims, pod->meta.key) : NULL;
    const struct container *spec = claims ? containers_find(&pod->containers, reading->container) : NULL;
    if (!spec || spec->role == CONTAINER_INIT) return;
    int64_t time = query->clock ? steady_clock_date(query->clock, reading->samples->time) : reading->samples->time;
    if (!time) sampler->ahead = pod;
    for (const struct usage_claim *claim = claims; claim && time; claim = claim->next) {
        const struct workload_usage *usage = query->workloads.items[claim->index];
        RESOURCE_EACH (r) {
            struct series dated = reading[r];
            dated.samples = &(struct sample){.time = time, .amount = reading[r].samples->amount};
            struct container_history *container = usage_take(query, usage, usage->history, &dated);
            if (container) container->fed_at = sampler->started;
        }
    }
}

static bool sample(struct sampler *sampler, struct error *err) {
    return metrics_api_visit(sampler->query->kube, usage_namespace(sampler->query), take_reading, sampler, err);
}

static void keep_sampling(struct sampler *sampler) {
    struct usage_query *query = sampler->query;
    int64_t duration = query->watch_time, pause = MIN(duration / FEWEST_READINGS + 1, LONGEST_PAUSE), failures = 0;
    struct error err;
    for (int64_t due = 0; due < duration;) {
        due = MIN(MAX(due + pause, clock_now() - sampler->started), duration);
        for (int64_t elapsed; (elapsed = clock_now() - sampler->started) < due;) {
            usage_progress(query, "Sampling usage", elapsed, duration);
            task_sleep(MIN(due - elapsed, PROGRESS_TICK));
        }
        if (!sample(sampler, &err) && !failures++) usage_warn(query, "a sample was missed: %s", err.message);
    }
}

bool live_read_usage(struct usage_query *query, struct error *err) {
    struct arena scratch = {0};
    struct sampler sampler = {.query = query, .claims = usage_claim_pods(query, &scratch), .started = clock_now()};
    query->origin = "one reading of the metrics API";
    if (query->watch_time) {
        query->origin =
            arena_printf(query->arena, "the metrics API, watched for %s", duration_text(query->watch_time).text);
        query->timeline_start = clock_wall();
        query->timeline_end = query->timeline_start + query->watch_time;
    }
    bool ok = sample(&sampler, err);
    if (ok) keep_sampling(&sampler);
    VEC_EACH (usage, &query->workloads) usage_note_source(query, *usage);
    map_release(&sampler.claims);
    arena_release(&scratch);
    if (!ok || !sampler.ahead) return ok;
    return error_set(
        err, ERROR_FAILED,
        "the usage of pod %s is dated over an hour ahead, and is not sampled; correct its node's clock, or ours",
        sampler.ahead->meta.key);
}
