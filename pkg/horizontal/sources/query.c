/* Load as the one value of a Prometheus query. */
#include "prometheus/query.h"
#include "base/clock.h"
#include "horizontal/sources/sources.h"
#include "net/http_message.h"
#include "prometheus/balance.h"
#include "prometheus/client.h"

static bool is_named(const struct load_spec *spec) { return !text_empty(spec->query); }

static bool check(const struct load_spec *spec, struct error *err) { return promql_check_balance(spec->query, err); }

static const char *describe(UNUSED struct arena *arena, const struct load_spec *spec) { return spec->query; }

static bool open_client(struct load_clients *clients, const struct settings *settings, struct error *err) {
    if (clients->prometheus) return true;
    const struct prometheus_options options = prometheus_options_of(settings);
    return (clients->prometheus = prometheus_open(&options, clients->kube, err)) != NULL;
}

/* Most servers ignore a parameter that they do not know, but Google's managed service refuses the query. */
static bool query_present_value(const struct load_reading *reading, struct prometheus_value *value, struct error *err) {
    struct load_clients *clients = reading->clients;
    int64_t deadline = clock_now() + reading->timeout;
    struct prometheus_query query = {
        .text = reading->spec->query, .timeout = reading->timeout, .nocache = clients->nocache != NOCACHE_REFUSED};
    if (prometheus_query_value(clients->prometheus, query, value, err)) {
        if (query.nocache) clients->nocache = NOCACHE_TAKEN;
        return true;
    }
    if (!query.nocache || clients->nocache == NOCACHE_TAKEN || err->http_status != HTTP_BAD_REQUEST) return false;
    query.nocache = false;
    query.timeout = MAX(deadline - clock_now(), 1);
    if (!prometheus_query_value(clients->prometheus, query, value, err)) return false;
    clients->nocache = NOCACHE_REFUSED;
    return true;
}

static bool read_load(struct load_reading *reading, struct error *err) {
    struct prometheus_value value;
    if (!query_present_value(reading, &value, err)) return false;
    reading->load = value.sum;
    if (value.partial) {
        reading->extent = READING_PARTIAL;
        error_fill(err, ERROR_UNAVAILABLE, "Prometheus could reach only part of its data");
        return value.series == 1;
    }
    if (value.series == 1) return true;
    reading->failure = value.series ? "SeveralSeries" : "NoData";
    if (value.series)
        return error_set(err, ERROR_INVALID, "the query returned %zu series, not one; put it in sum(...)",
                         value.series);
    return error_set(err, ERROR_NOT_FOUND,
                     "the query returned nothing; if that means no load, end it with: or vector(0)");
}

const struct load_source load_source_query = {.name = "query",
                                              .failure = "QueryFailed",
                                              .privilege = "query Prometheus",
                                              .interval = TICK_SECONDS * TIME_SECOND,
                                              .suspects_per_tenant = SUSPECTS_AT_SHARED_SERVER,
                                              .is_named = is_named,
                                              .check = check,
                                              .describe = describe,
                                              .connect = open_client,
                                              .read = read_load};
