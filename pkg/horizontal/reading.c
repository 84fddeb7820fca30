#include "horizontal/reading.h"

#include <math.h>

#include "base/clock.h"
#include "prometheus/query.h"

static bool check_range(struct reading *reading, struct error *err) {
    if (reading->load >= 0 && reading->load <= MAX_LOAD) return true;
    reading->failure = "NotANumber";
    if (isnan(reading->load))
        return error_set(err, ERROR_INVALID, "the load is NaN, as a ratio is when there is no traffic");
    return error_set(err, ERROR_INVALID, "the load is %g, which is not from 0 to %g", reading->load, MAX_LOAD);
}

bool reading_query(struct job *job, struct error *err) {
    struct reading *reading = (struct reading *)job;
    struct prometheus_value value;
    int64_t left = reading->deadline - clock_now();
    reading->failure = "QueryFailed";
    if (left <= 0) return error_set(err, ERROR_TIMEOUT, "other queries kept Prometheus busy for all of load-timeout");
    if (!prometheus_query_value(reading->prometheus, reading->policy->query, left, &value, err)) return false;
    if (value.partial) return error_set(err, ERROR_UNAVAILABLE, "Prometheus could reach only part of its data");
    if (value.series == 0) {
        reading->failure = "NoData";
        return error_set(err, ERROR_NOT_FOUND,
                         "the query returned nothing; if that means no load, end it with: or vector(0)");
    }
    if (value.series > 1) {
        reading->failure = "SeveralSeries";
        return error_set(err, ERROR_INVALID, "the query returned %zu series, not one; put it in sum(...)",
                         value.series);
    }
    reading->load = value.sum;
    return check_range(reading, err);
}

bool reading_scrape(struct job *job, struct error *err) {
    struct reading *reading = (struct reading *)job;
    const struct scrape_request request = {&reading->policy->scrape, reading->endpoints, reading->settled_before,
                                           reading->deadline};
    reading->failure = "ScrapeFailed";
    if (!scraper_read(reading->scraper, &request, &reading->load, err)) return false;
    return (request.spec->rate && isnan(reading->load)) || check_range(reading, err);
}
