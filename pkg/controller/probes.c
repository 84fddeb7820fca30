#include "controller/probes.h"

#include <sys/resource.h>

#include "base/metrics.h"
#include "base/timestamp.h"
#include "controller/runner.h"
#include "net/http_parser.h"
#include "os/os.h"

enum { SERVICE_UNAVAILABLE = 503 };

static const struct metric cpu_time = {
    .name = "cpu_seconds_total", .help = "Processor time used.", .type = METRIC_COUNTER};
static const struct metric peak_memory = {
    .name = "peak_resident_memory_bytes", .help = "Most memory ever resident.", .type = METRIC_GAUGE};

static int answer_health(const struct probes *probes, struct buf *body) {
    const char *engine = "";
    int64_t busy_for = runners_longest_pass(&engine);
    if (busy_for <= probes->stuck_after) {
        buf_add_text(body, "ok\n");
        return HTTP_OK;
    }
    buf_printf(body, "the %s engine is stuck: its pass has not advanced for %s\n", engine, age_text(busy_for).text);
    return HTTP_SERVER_ERROR;
}

static int answer_readiness(const struct probes *probes, struct buf *body) {
    const char *reason = probes->not_ready;
    for (size_t i = 0; i < COUNT(probes->clients); i++)
        if (probes->clients[i] && kube_lacks_credentials(probes->clients[i]))
            reason = "there are no credentials for the API server; the log says why";
    buf_printf(body, "%s\n", text_or(reason, "ok"));
    return reason ? SERVICE_UNAVAILABLE : HTTP_OK;
}

static double seconds_of(struct timeval time) { return (double)time.tv_sec + (double)time.tv_usec / 1e6; }

static int answer_metrics(struct listener_reply *reply) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    metric_set(&cpu_time, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
    metric_set(&peak_memory, (double)os_peak_memory(&usage));
    metrics_render(&reply->body);
    reply->add_part = metrics_collect;
    return HTTP_OK;
}

int probes_answer(void *context, struct str path, struct listener_reply *reply) {
    struct buf *body = &reply->body;
    /* /health-check is where the VPA recommender's and Cluster Autoscaler's Deployments probe. */
    if (str_is(path, "/healthz") || str_is(path, "/health-check")) return answer_health(context, body);
    if (str_is(path, "/readyz")) return answer_readiness(context, body);
    if (str_is(path, "/metrics")) return answer_metrics(reply);
    buf_add_text(body, "not found; try /healthz, /readyz or /metrics\n");
    return HTTP_NOT_FOUND;
}
