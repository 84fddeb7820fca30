#include "horizontal/sources/sources.h"

#include <math.h>

#include "model/replicas/rules.h"
#include "prometheus/client.h"

const struct load_source *const load_sources[LOAD_SOURCE_COUNT] = {&load_source_resource, &load_source_scrape,
                                                                   &load_source_query};

size_t load_source_index(const struct load_spec *spec) {
    size_t index = 0;
    while (index < LOAD_SOURCE_COUNT - 1 && !load_sources[index]->is_named(spec)) index++;
    return index;
}

bool load_source_check(const struct load_spec *spec, struct error *err) {
    size_t named = 0;
    for (size_t i = 0; i < LOAD_SOURCE_COUNT; i++) named += load_sources[i]->is_named(spec);
    const struct load_source *source = load_source_of(spec);
    if (named == 1) return !source->check || source->check(spec, err);
    return error_set(err, ERROR_INVALID, "load needs one source; give either --query, or --scrape with --metric");
}

bool load_source_read(struct load_reading *reading, struct error *err) {
    const struct load_source *source = load_source_of(reading->spec);
    reading->failure = source->failure;
    if (!source->read(reading, err)) return false;
    if (reading->needs_another || (reading->load >= 0 && reading->load <= MAX_LOAD)) return true;
    reading->failure = "NotANumber";
    if (isnan(reading->load))
        return error_set(err, ERROR_INVALID, "the load is NaN, as a ratio is when there is no traffic");
    return error_set(err, ERROR_INVALID, "the load is %g, which is not from 0 to %g", reading->load, MAX_LOAD);
}

void load_clients_close(struct load_clients *clients) { prometheus_close(clients->prometheus); }
