/* Usage from Prometheus. A read that fails keeps nothing. */
#pragma once
#include "usage/usage.h"

bool prometheus_read_usage(struct usage_query *query, struct error *err);
