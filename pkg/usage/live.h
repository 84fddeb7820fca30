/* Usage from the metrics API: one reading, or as many as come in the query's watch_time. */
#pragma once
#include "usage/usage.h"

bool live_read_usage(struct usage_query *query, struct error *err);
