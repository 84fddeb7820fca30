#include "cli/scale/trace_csv.h"

#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/file.h"
#include "model/replicas/rules.h"

enum { TIME, VALUE, READY };
static const struct csv_column columns[] = {[TIME] = {"second", "time,timestamp"},
                                            [VALUE] = {"value", .is_series = true},
                                            [READY] = {"ready", .optional = true}};

static bool read_value(const struct csv *csv, double *value, struct error *err) {
    if (csv_is_missing(csv, VALUE)) return true;
    if (!csv_number(csv, VALUE, value, err)) return false;
    if (*value >= 0 && *value <= MAX_LOAD) return true;
    return error_set(err, ERROR_INVALID, "value %g is not a load, which is from 0 to %g", *value, MAX_LOAD);
}

static bool read_ready(const struct csv *csv, int64_t *ready, struct error *err) {
    double count = 0;
    if (csv_is_missing(csv, READY)) return true;
    if (!csv_number(csv, READY, &count, err)) return false;
    if (count < 0 || count > (double)MAX_REPLICAS || count != floor(count))
        return error_set(err, ERROR_INVALID, "ready %g is not a count of pods", count);
    *ready = (int64_t)count;
    return true;
}

static bool take_row(void *context, const struct csv *csv, struct error *err) {
    struct trace *trace = context;
    struct trace_row row = {.value = NAN, .ready = -1, .line = csv->line};
    if (!csv_time(csv, TIME, &row.time, err) || !read_value(csv, &row.value, err) || !read_ready(csv, &row.ready, err))
        return false;
    if (row.time < 0) return error_set(err, ERROR_INVALID, "the time is before 1970");
    if (trace->len == TRACE_MAX_ROWS)
        return error_set(err, ERROR_INVALID, "a trace can have at most %d rows; export it with a longer step",
                         TRACE_MAX_ROWS);
    if (trace->len == trace->cap) {
        trace->cap = 2 * trace->cap + 1;
        trace->items = heap_resize(trace->items, sizeof row * trace->cap);
    }
    trace->items[trace->len++] = row;
    trace->has_ready = trace->has_ready || row.ready >= 0;
    return true;
}

static int by_time(const void *a, const void *b) {
    const struct trace_row *x = a, *y = b;
    return x->time != y->time ? (x->time > y->time) - (x->time < y->time) : (x->line > y->line) - (x->line < y->line);
}

static bool same_reading(const struct trace_row *a, const struct trace_row *b) {
    return a->ready == b->ready && (a->value == b->value || (isnan(a->value) && isnan(b->value)));
}

/* Days since 1900, from 1982 to 2119, with the time of day as their fraction. No trace has so many rows a second. */
static bool has_serial_dates(const struct trace *trace) {
    if (trace->len < 2) return false;
    int64_t first = trace->items[0].time, last = trace->items[trace->len - 1].time;
    bool has_fraction = first % TIME_SECOND || last % TIME_SECOND || last - first < TIME_SECOND;
    return first >= 30000 * TIME_SECOND && last <= 80000 * TIME_SECOND && has_fraction &&
           (last - first) / (int64_t)(trace->len - 1) < TIME_SECOND / 10;
}

static bool lacks_seconds(const struct trace *trace) {
    VEC_EACH (row, trace)
        if (row->time % TIME_MINUTE) return false;
    return trace->has_dates;
}

static const char *explain_repeat(const struct trace *trace, const struct trace_row *row) {
    if (lacks_seconds(trace))
        return "no time has seconds, so if a spreadsheet cut them off, format the column as yyyy-mm-dd hh:mm:ss; "
               "if each row is one pod's, add them up";
    return same_reading(row, row - 1) ? "remove the repeat, or if each row is one pod's, add them up"
                                      : "a trace is one series, so add the pods' loads up first";
}

static bool check_rows(const struct trace *trace, struct error *err) {
    if (has_serial_dates(trace))
        return error_set(err, ERROR_INVALID,
                         "line %zu: the times look like a spreadsheet's serial dates, which count days; format the "
                         "column as yyyy-mm-dd hh:mm:ss, or if they are seconds, start them at 0",
                         trace->items[0].line);
    bool has_reading = false;
    for (size_t i = 0; i < trace->len; i++) {
        const struct trace_row *row = &trace->items[i];
        has_reading = has_reading || !isnan(row->value);
        if (i > 0 && row->time == row[-1].time)
            return error_set(err, ERROR_INVALID, "lines %zu and %zu have the same time; %s", row[-1].line, row->line,
                             explain_repeat(trace, row));
    }
    if (!has_reading) return error_set(err, ERROR_INVALID, "no row has a value");
    const struct trace_row *first = trace->items, *last = first + trace->len - 1;
    if (last->time - first->time <= TRACE_MAX_DAYS * TIME_DAY) return true;
    return error_set(err, ERROR_INVALID, "lines %zu and %zu are more than %d days apart; check their times",
                     first->line, last->line, TRACE_MAX_DAYS);
}

bool trace_read(struct trace *trace, const char *path, struct error *err) {
    struct csv csv = {.columns = columns, .column_count = COUNT(columns), .visit = take_row, .context = trace};
    if (!csv_read_file(&csv, path, err)) return false;
    if (trace->len > 1) qsort(trace->items, trace->len, sizeof(struct trace_row), by_time);
    trace->has_dates = trace->len && trace->items[0].time > TRACE_MAX_DAYS * TIME_DAY;
    return check_rows(trace, err) || error_wrap(err, "%s", file_argument_name(path));
}

void trace_release(struct trace *trace) {
    free(trace->items);
    *trace = (struct trace){0};
}
