/* The faults of a PromQL query that can be told without a server. */
#pragma once
#include "base/error.h"

/* Fails with ERROR_INVALID, naming the place, unless its brackets and quotes pair up. */
bool promql_check_balance(const char *query, struct error *err);
