/* What to do when Prometheus, or a server that speaks its API, refuses a long read. */
#pragma once
#include "prometheus/query.h"

enum prometheus_remedy { REMEDY_NONE, REMEDY_WAIT, REMEDY_FEWER_SERIES, REMEDY_SHORTER_RANGE };
enum prometheus_remedy prometheus_remedy_for(const struct error *err);

/* One budget serves all the requests of a read, so a server that stays down is waited for only once. An answer renews
 * it. It starts zeroed. */
struct prometheus_retries {
    int spent;
    bool has_answered;
};

typedef bool prometheus_sender(struct prometheus *prometheus, struct prometheus_query *query, struct error *err);
/* Sends the query again while waiting may help. A reply that breaks off has visited some series, which come again. */
bool prometheus_retry(struct prometheus *prometheus, prometheus_sender *send, struct prometheus_query *query,
                      struct prometheus_retries *retries, struct error *err);
