/* A proxy's series in /metrics. */
#include "base/metrics.h"
#include "wake/relay_state.h"

enum { SLEEPING, WAKING, HELD, RELAYED, LEFT, COLD_START, ACCEPTED };

#define OF_POLICY(name, help, type)                                                                                    \
    {                                                                                                                  \
        name, help, type, { "namespace", "policy" }                                                                    \
    }
static const struct metric figures[] = {
    [SLEEPING] = OF_POLICY("wake_sleeping", "1 while the workload is at zero, waiting for a connection.", METRIC_GAUGE),
    [WAKING] = OF_POLICY("wake_waking", "1 while connections wait for the first ready pod.", METRIC_GAUGE),
    [HELD] = OF_POLICY("wake_held_connections", "Connections that wait for a pod.", METRIC_GAUGE),
    [RELAYED] = OF_POLICY("wake_relayed_connections", "Open connections to pods.", METRIC_GAUGE),
    [LEFT] = OF_POLICY("wake_abandoned_connections", "Open connections whose client sends no more.", METRIC_GAUGE),
    [COLD_START] =
        OF_POLICY("wake_last_cold_start_seconds", "From the first held connection to a ready pod.", METRIC_GAUGE),
    [ACCEPTED] = OF_POLICY("wake_connections_total", "Connections that reached the controller.", METRIC_COUNTER),
};
static const struct metric refused = {"wake_refused_connections_total",
                                      "Connections closed without reaching a pod.",
                                      METRIC_COUNTER,
                                      {"namespace", "policy", "reason"}};
static const char *const reasons[REFUSAL_COUNT] = {"service_limit", "total_limit",    "timeout",
                                                   "no_port",       "network_policy", "abandoned"};

static void show(const struct wake_proxy *proxy, size_t figure, double value) {
    metric_set(&figures[figure], value, proxy->namespace, proxy->name);
}

void proxy_metrics_start(const struct wake_proxy *proxy) {
    for (size_t figure = 0; figure < COUNT(figures); figure++) show(proxy, figure, 0);
}

void proxy_metrics_update(struct wake_proxy *proxy) {
    const struct proxy_counts *counts = &proxy->counts;
    if (memcmp(counts, &proxy->shown, sizeof *counts) == 0) return;
    show(proxy, WAKING, counts->waiting_since != 0);
    show(proxy, HELD, (double)(counts->held - counts->held_left));
    show(proxy, RELAYED, (double)(counts->relayed - counts->relayed_left));
    show(proxy, LEFT, (double)(counts->held_left + counts->relayed_left));
    show(proxy, COLD_START, (double)counts->last_cold_start / TIME_SECOND);
    show(proxy, ACCEPTED, (double)counts->accepted);
    for (size_t why = 0; why < REFUSAL_COUNT; why++)
        if (counts->refused[why])
            metric_set(&refused, (double)counts->refused[why], proxy->namespace, proxy->name, reasons[why]);
    proxy->shown = *counts;
}

void proxy_metrics_forget(const struct wake_proxy *proxy) {
    for (size_t figure = 0; figure < COUNT(figures); figure++)
        metric_forget(&figures[figure], proxy->namespace, proxy->name);
    for (size_t why = 0; why < REFUSAL_COUNT; why++)
        metric_forget(&refused, proxy->namespace, proxy->name, reasons[why]);
}

void proxy_set_sleeping(struct wake_proxy *proxy, bool sleeping) { show(proxy, SLEEPING, sleeping); }
