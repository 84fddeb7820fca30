/* Load as the one value of a Prometheus query. */
#include "prometheus/query.h"
#include "base/clock.h"
#include "horizontal/sources/sources.h"
#include "prometheus/balance.h"
#include "prometheus/client.h"

static bool is_named(const struct load_spec *spec) { return !text_empty(spec->query); }

static bool check(const struct load_spec *spec, struct error *err) { return promql_check_balance(spec->query, err); }

static const char *describe(UNUSED struct arena *arena, const struct load_spec *spec) { return spec->query; }

static bool open_client(struct load_clients *clients, const struct settings *settings, struct kube *kube,
                        struct error *err) {
    if (clients->prometheus) return true;
    const struct prometheus_options options = prometheus_options_of(settings);
    return (clients->prometheus = prometheus_open(&options, kube, err)) != NULL;
}

static bool read_load(struct load_reading *reading, struct error *err) {
    struct prometheus_value value;
    int64_t left = reading->deadline - clock_now();
    if (left <= 0) return error_set(err, ERROR_TIMEOUT, "other queries kept Prometheus busy for all of load-timeout");
    if (!prometheus_query_value(reading->clients.prometheus, reading->spec->query, left, &value, err)) return false;
    if (value.partial) return error_set(err, ERROR_UNAVAILABLE, "Prometheus could reach only part of its data");
    reading->load = value.sum;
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
                                              .is_named = is_named,
                                              .check = check,
                                              .describe = describe,
                                              .connect = open_client,
                                              .read = read_load};
