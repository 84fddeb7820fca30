/* The figures that the controller serves at /metrics. Safe from any thread. */
#pragma once
#include "base/buf.h"

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM /* of seconds */ };
enum { METRIC_MAX_LABELS = 5 };

/* Declare one as a static constant. It is served, with the prefix kubectl_autoscale_, from its first use. */
struct metric {
    const char *name, *help;
    enum metric_type type;
    const char *labels[METRIC_MAX_LABELS];
};

/* The trailing arguments are one text for each of the metric's labels. */
void metric_add(const struct metric *metric, double amount, ...);
void metric_set(const struct metric *metric, double value, ...);
void metric_observe(const struct metric *metric, double seconds, ...);
/* Removes a series whose subject is gone. */
void metric_forget(const struct metric *metric, ...);

/* Prometheus's text format. */
void metrics_render(struct buf *out);
/* For series that are too many to keep here, or to render at once. It appends a part of them with the two functions
 * below, notes in `place` how far it has come, and returns whether more follow. */
typedef bool metrics_collector(void *context, struct buf *out, struct buf *place);
/* There is one at a time, and the former is not running once this returns. */
void metrics_set_collector(metrics_collector *collect, void *context);
/* The collector's next part. `place` starts empty. */
bool metrics_collect(struct buf *out, struct buf *place);
void metric_render_header(struct buf *out, const struct metric *metric);
void metric_render(struct buf *out, const struct metric *metric, double value, ...);
