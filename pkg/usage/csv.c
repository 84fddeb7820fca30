#include "usage/csv.h"

#include <stdlib.h>

#include "base/csv.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "usage/packed_readings.h"

enum {
    COLUMN_TIME,
    COLUMN_NAMESPACE,
    COLUMN_WORKLOAD,
    COLUMN_POD,
    COLUMN_CONTAINER,
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_COUNT
};
static const struct csv_column columns[COLUMN_COUNT] = {
    {"time", "timestamp"},
    {"namespace", .optional = true},
    {"workload"},
    {"pod", .optional = true},
    {"container", .optional = true},
    {"cpu"},
    {"memory"},
};

enum {
    LONGEST_NAME = 300,
    MAX_SERIES = 2000000,
    MAX_WORKLOADS = 100000,
    MAX_CONTAINERS = 200,
    PROGRESS_ROWS = 1 << 16
};
/* No container lives in less, and no node has more. */
#define IMPLAUSIBLE_MEMORY (64 * KIB)
#define IMPLAUSIBLE_CPU INT64_C(2000000)
/* A spreadsheet counts days from 1900: these are 1982 and 2119, as they read when taken for seconds. */
#define FIRST_SERIAL_DATE (30000 * TIME_SECOND)
#define LAST_SERIAL_DATE (80000 * TIME_SECOND)
#define STRAY_GAP (2 * TIME_DAY)
#define FIELD_END '\n'

/* The rows of one container of one pod. Rows may come in any order, so all are packed away before any is counted. */
struct pod_rows {
    const char *key;              /* the four names, each ended by FIELD_END */
    struct workload_usage *usage; /* NULL if it is not wanted. */
    const char *container;
    struct packed_readings readings;
    struct pod_rows *successor;
};

struct import {
    struct usage_query *query;
    const struct usage_file *file;
    struct arena arena;
    struct map by_key;
    VEC(struct pod_rows *) series;
    struct pod_rows *latest;
    int64_t rows, first, last, most[RESOURCE_COUNT];
    struct {
        int64_t rows, first; /* dated after tomorrow */
        int64_t last_before; /* of the other rows */
        size_t line;
    } future;
    bool has_fractions; /* of a second */
    size_t unmatched;
    bool has_odd_name;
    const char *first_unmatched;
};

/* For rows that name no container: the workload's only one, or with no cluster one named after it. */
static bool choose_container(struct pod_rows *series, struct error *err) {
    const struct workload_usage *usage = series->usage;
    size_t count = 0;
    series->container = usage->name;
    if (!usage->workload) return true;
    VEC_EACH (container, &usage->workload->containers) {
        if (container->role != CONTAINER_MAIN) continue;
        series->container = container->name;
        count++;
    }
    return count < 2 ||
           error_set(err, ERROR_INVALID, "%s has %zu containers, and the row names none; add a container column",
                     usage->name, count);
}

/* A slip in one cell would quietly split a workload's history in two. */
static void doubt_name(struct import *import, const struct csv *row, const char *name) {
    size_t len = strlen(name);
    bool is_usual = !len || (str_consists_of(str_of(name), DNS_LABEL_CHARACTERS ".") && name[len - 1] != '.');
    if (is_usual || import->has_odd_name) return;
    import->has_odd_name = true;
    usage_warn(import->query,
               "line %zu: \"%s\" is not a Kubernetes name; its rows count apart from any spelt otherwise", row->line,
               name);
}

/* Without a cluster the rows make the workloads and their containers. */
static bool admit_container(const struct import *import, const struct pod_rows *series, struct error *err) {
    size_t containers = 0;
    history_container(series->usage->history, series->container, import->query->settings);
    HISTORY_EACH (container, series->usage->history) containers++;
    if (containers > MAX_CONTAINERS)
        return error_set(err, ERROR_INVALID,
                         "%s has more than the limit of %d containers; if that column holds pods' names, call it pod",
                         series->usage->name, MAX_CONTAINERS);
    return import->query->workloads.len <= MAX_WORKLOADS ||
           error_set(err, ERROR_INVALID,
                     "the file has more than the limit of %d workloads; split it, or choose some with -n",
                     MAX_WORKLOADS);
}

static bool place_series(struct import *import, struct pod_rows *series, const struct csv *row, struct error *err) {
    struct str type, bare;
    const char *namespace = text_or(arena_str(&import->arena, row->cells[COLUMN_NAMESPACE]), import->file->namespace);
    const struct workload_kind *typed =
        str_cut(row->cells[COLUMN_WORKLOAD], '/', &type, &bare) ? workload_kind_typed(type) : NULL;
    const char *kind = typed ? typed->resource->kind : "";
    const char *name = arena_str(&import->arena, typed ? bare : row->cells[COLUMN_WORKLOAD]);
    if (!*name) return error_set(err, ERROR_INVALID, "the workload is empty");
    if (!import->file->find(import->file->context, namespace, kind, name, &series->usage, err)) return false;
    series->container = arena_str(&import->arena, row->cells[COLUMN_CONTAINER]);
    const char *names[] = {namespace, name, series->container, arena_str(&import->arena, row->cells[COLUMN_POD])};
    for (size_t i = 0; i < COUNT(names); i++) doubt_name(import, row, names[i]);
    if (series->usage && !*series->container && !choose_container(series, err)) return false;
    if (series->usage && series->usage->workload && !history_find(series->usage->history, series->container))
        series->usage = NULL;
    if (series->usage && !series->usage->workload && !admit_container(import, series, err)) return false;
    if (!series->usage && !import->unmatched++)
        import->first_unmatched = arena_printf(&import->arena, "%s/%s%s%s", namespace, name,
                                               *series->container ? ", container " : "", series->container);
    return true;
}

static struct pod_rows *series_of(struct import *import, const struct csv *row, struct error *err) {
    char key[(COLUMN_CONTAINER - COLUMN_NAMESPACE + 1) * (LONGEST_NAME + 1)];
    size_t len = 0;
    for (size_t column = COLUMN_NAMESPACE; column <= COLUMN_CONTAINER; column++) {
        struct str cell = row->cells[column];
        if (cell.len > LONGEST_NAME) {
            error_fill(err, ERROR_INVALID, "the %s is longer than the limit of %d bytes", columns[column].name,
                       LONGEST_NAME);
            return NULL;
        }
        for (size_t i = 0; i < cell.len; i++) key[len++] = (char)(cell.ptr[i] ? cell.ptr[i] : ' ');
        key[len++] = FIELD_END;
    }
    struct pod_rows *series = map_find(&import->by_key, (struct str){key, len});
    if (series) return series;
    if (import->series.len == MAX_SERIES) {
        error_fill(err, ERROR_INVALID, "the file has more than the limit of %d containers of pods; split it",
                   MAX_SERIES);
        return NULL;
    }
    series = ARENA_NEW(&import->arena, struct pod_rows);
    series->key = arena_str(&import->arena, (struct str){key, len});
    map_put(&import->by_key, series->key, series);
    *VEC_PUSH(&import->arena, &import->series) = series;
    return place_series(import, series, row, err) ? series : NULL;
}

static bool is_series_of(const struct pod_rows *series, const struct csv *row) {
    const char *key = series->key;
    for (size_t column = COLUMN_NAMESPACE; column <= COLUMN_CONTAINER; column++) {
        struct str cell = row->cells[column];
        for (size_t i = 0; i < cell.len; i++)
            if (*key == 0 || *key++ != cell.ptr[i]) return false;
        if (*key++ != FIELD_END) return false;
    }
    return true;
}

/* Exports repeat their series in one order, so the last row's successor is nearly always right, and saves a look-up. */
static struct pod_rows *next_series(struct import *import, const struct csv *row, struct error *err) {
    struct pod_rows *previous = import->latest, *series = previous ? previous->successor : NULL;
    if (!series || !is_series_of(series, row)) series = series_of(import, row, err);
    if (previous) previous->successor = series;
    if (series && series->successor) {
        const struct buf *packed = &series->successor->readings.packed;
        __builtin_prefetch(buf_text(packed) + packed->len, 1);
    }
    return import->latest = series;
}

static void note_time(struct import *import, const struct csv *row, int64_t time) {
    import->first = MIN(import->first, time);
    import->last = MAX(import->last, time);
    import->has_fractions |= time < LAST_SERIAL_DATE && time % TIME_SECOND;
    if (time <= import->query->now + TIME_DAY) {
        import->future.last_before = MAX(import->future.last_before, time);
    } else if (!import->future.rows++ || time < import->future.first) {
        import->future.first = time;
        import->future.line = row->line;
    }
}

static bool check_times(const struct import *import, const char *file, struct error *err) {
    if (import->has_fractions && import->first >= FIRST_SERIAL_DATE && import->last < LAST_SERIAL_DATE)
        return error_set(
            err, ERROR_INVALID,
            "%s: the times look like a spreadsheet's day numbers; export them as dates, such as 2026-01-02 03:04:05",
            file);
    bool is_stray = import->future.rows && import->future.rows < import->rows / 2 &&
                    import->future.first - import->future.last_before > STRAY_GAP;
    return !is_stray ||
           error_set(err, ERROR_INVALID,
                     "%s: line %zu: the time %s is in the future, and would outweigh all other rows; correct it", file,
                     import->future.line, timestamp_text(import->future.first).text);
}

static bool take_row(void *context, const struct csv *row, struct error *err) {
    struct import *import = context;
    struct packed_reading reading = {.amounts = {AMOUNT_UNSET, AMOUNT_UNSET}};
    if (!csv_time(row, COLUMN_TIME, &reading.time, err)) return false;
    RESOURCE_EACH (r) {
        if (!csv_is_missing(row, COLUMN_CPU + r) && !csv_amount(row, COLUMN_CPU + r, r, &reading.amounts[r], err))
            return false;
        import->most[r] = MAX(import->most[r], reading.amounts[r]);
    }
    struct pod_rows *series = next_series(import, row, err);
    if (!series) return false;
    if (++import->rows % PROGRESS_ROWS == 0) usage_progress(import->query, "Reading rows", import->rows, 0);
    if (!series->usage) return true;
    packed_readings_add(&series->readings, reading);
    note_time(import, row, reading.time);
    return true;
}

static int compare_series(const void *left, const void *right) {
    return strcmp((*(struct pod_rows *const *)left)->key, (*(struct pod_rows *const *)right)->key);
}

/* In the order of their names, so that the order of rows cannot touch even the last bits of a result. */
static void hand_over(struct import *import) {
    struct usage_query *query = import->query;
    struct arena scratch = {0};
    size_t clashes = 0;
    query->timeline_start = import->first;
    query->timeline_end = import->last;
    VEC_SORT(&import->series, compare_series);
    for (size_t i = 0; i < import->series.len; i++) {
        struct pod_rows *rows = import->series.items[i];
        if (!rows->usage) continue;
        /* No pod is named, so that each series starts afresh even where the file has no column for them. */
        struct series series[RESOURCE_COUNT] = {
            {.namespace = rows->usage->namespace, .pod = "", .container = rows->container}};
        series[RESOURCE_MEMORY] = series[RESOURCE_CPU];
        clashes += packed_readings_unpack(&rows->readings, &scratch, series);
        history_container(rows->usage->history, rows->container, query->settings)->present = true;
        RESOURCE_EACH (r) usage_take(query, rows->usage, rows->usage->history, &series[r]);
        rows->usage->source = query->source;
        arena_reset(&scratch);
        usage_progress(query, "Counting samples", (int64_t)i, (int64_t)import->series.len);
    }
    arena_release(&scratch);
    if (clashes)
        usage_warn(query,
                   "%zu row%s the time of another for the same pod and container, and only the larger counts; "
                   "tell them apart with the columns pod and container",
                   clashes, clashes == 1 ? " has" : "s have");
}

static void warn_of_doubts(const struct import *import) {
    struct usage_query *query = import->query;
    if (import->most[RESOURCE_MEMORY] > 0 && import->most[RESOURCE_MEMORY] < IMPLAUSIBLE_MEMORY)
        usage_warn(query, "no memory in the file is over %ld bytes; if they are MiB, write them as 300Mi",
                   import->most[RESOURCE_MEMORY]);
    if (import->most[RESOURCE_CPU] > IMPLAUSIBLE_CPU)
        usage_warn(query, "the file has CPU of %ld cores; if they are millicores, write them as 250m",
                   import->most[RESOURCE_CPU] / MILLICORES);
    if (import->last > query->now + TIME_DAY)
        usage_warn(query, "the file has a time in the future, %s; the latest samples outweigh all others",
                   timestamp_text(import->last).text);
    bool any_matched = import->unmatched < import->series.len;
    if (import->unmatched && !any_matched)
        usage_warn(query, "no row is of a chosen workload; the first is of %s", import->first_unmatched);
}

bool csv_read_usage(struct usage_query *query, struct error *err) {
    const struct usage_file *file = query->file;
    struct import import = {.query = query, .file = file, .first = INT64_MAX};
    struct csv csv = {.columns = columns, .column_count = COLUMN_COUNT, .visit = take_row, .context = &import};
    const char *shown = file_argument_name(file->path);
    bool ok = csv_read_file(&csv, file->path, err) &&
              (import.rows || error_set(err, ERROR_INVALID, "%s has a header and no rows", shown)) &&
              check_times(&import, shown, err);
    if (ok) {
        hand_over(&import);
        warn_of_doubts(&import);
    }
    query->origin = shown;
    VEC_EACH (series, &import.series) buf_release(&(*series)->readings.packed);
    map_release(&import.by_key);
    arena_release(&import.arena);
    return ok;
}
