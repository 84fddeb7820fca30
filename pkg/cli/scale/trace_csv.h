/* Recorded load, read from trace.csv: the columns second (or time, or timestamp), value and, optionally, ready. */
#pragma once
#include "base/csv.h"
#include "model/replicas/trace.h"

enum { TRACE_MAX_ROWS = 5000000, TRACE_MAX_DAYS = 366 };

/* "-" is standard input. A trace that is read has at least one reading. Release it either way. */
bool trace_read(struct trace *trace, const char *path, struct error *err);
void trace_release(struct trace *trace);
