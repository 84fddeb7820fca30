/* Usage from Prometheus. A workload gets its whole history or none of it. */
#pragma once
#include "usage/usage.h"

bool prometheus_read_usage(struct usage_query *query, struct error *err);
/* For a caller that will come back for what is missing. The query has a workload, and its Prometheus. Returns,
 * for each workload, whether it could not be read; if any could not, err says why. No namespace fails with another. */
const bool *prometheus_read_each(struct usage_query *query, struct error *err);
