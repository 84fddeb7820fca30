/* Recorded load, read from trace.csv: the columns second (or time, or timestamp), value and, optionally, ready. */
#pragma once
#include "base/csv.h"

enum { TRACE_MAX_ROWS = 5000000, TRACE_MAX_DAYS = 366 };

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

/* "-" is standard input. A trace that is read has at least one reading. Release it either way. */
bool trace_read(struct trace *trace, const char *path, struct error *err);
void trace_release(struct trace *trace);
