/* Where usage comes from. */
#pragma once
#include "usage/usage.h"

/* Those of the cluster come first, the one with the longest history at the top. */
enum usage_source_id { USAGE_PROMETHEUS, USAGE_CHECKPOINTS, USAGE_METRICS_API, USAGE_CSV, USAGE_SOURCE_COUNT };
extern const struct usage_source usage_sources[USAGE_SOURCE_COUNT];
/* NULL if there is none of that name. */
const struct usage_source *usage_source_named(const char *name);

/* Gives each workload the first of the cluster's sources that has usage for it. A source that fails is passed over with
 * a warning, unless it is a Prometheus that the query names. `origins` receives each source's origin. */
bool usage_read_best(struct usage_query *query, const char *origins[USAGE_SOURCE_COUNT], struct error *err);
