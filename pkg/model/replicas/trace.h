/* Recorded load, for a simulation to replay. */
#pragma once
#include "base/common.h"

struct trace_row {
    int64_t time;  /* milliseconds */
    double value;  /* NaN if the row has no reading */
    int64_t ready; /* -1 if the row does not say */
    size_t line;
};

/* Zero is empty. The rows are on the heap, in order of time. */
struct trace {
    struct trace_row *items;
    size_t len, cap;
    bool has_ready;
    bool has_dates; /* its times are instants, not counts of seconds */
};
