/* Usage from a usage.csv. Rows may come in any order, so all are packed away before any is counted. */
#include "base/csv.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "vertical/recommend/readings.h"
#include "vertical/recommend/sources.h"

enum { TIME, NAMESPACE, WORKLOAD, POD, CONTAINER, CPU_USED, MEMORY_USED, COLUMN_COUNT };
static const struct csv_column columns[COLUMN_COUNT] = {
    {"time", "timestamp"},
    {"namespace", .optional = true},
    {"workload"},
    {"pod", .optional = true},
    {"container", .optional = true},
    {"cpu"},
    {"memory"},
};

enum { LONGEST_NAME = 300, MAX_SERIES = 2000000, PROGRESS_ROWS = 1 << 16 };
/* No container lives in less, and no node has more. */
#define IMPLAUSIBLE_MEMORY (64 * KIB)
#define IMPLAUSIBLE_CPU INT64_C(2000000)
/* A spreadsheet counts days from 1900: these are 1982 and 2119, as they read when taken for seconds. */
#define FIRST_SERIAL_DATE (30000 * TIME_SECOND)
#define LAST_SERIAL_DATE (80000 * TIME_SECOND)
#define STRAY_GAP (2 * TIME_DAY)
#define FIELD_END '\n'

struct series {
    const char *key;         /* the four names, each ended by FIELD_END */
    struct subject *subject; /* NULL if it is not wanted */
    const char *container;
    struct readings readings;
    struct series *successor;
};

struct import {
    struct study *study;
    const struct usage_file *file;
    struct arena arena;
    struct map by_key;
    VEC(struct series *) series;
    struct series *latest;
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

const char *usage_file_kind(struct str type) {
    static const char *const spellings[][2] = {{"Deployment", "deploy"}, {"StatefulSet", "sts"}, {"DaemonSet", "ds"},
                                               {"CronJob", "cj"},        {"Job", "job"},         {"ReplicaSet", "rs"}};
    struct str group, singular;
    str_cut(type, '.', &type, &group);
    singular = type;
    str_strip_suffix(&singular, "s");
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (str_is_nocase(singular, spellings[i][0]) || str_is_nocase(type, spellings[i][1])) return spellings[i][0];
    return NULL;
}

static bool find_in_cluster(struct import *import, const char *namespace, const char *kind, const char *name,
                            struct subject **found, struct error *err) {
    *found = study_find(import->study, namespace, kind, name);
    if (*kind) return true;
    VEC_EACH (subject, &import->study->subjects) {
        if (!text_equal((*subject)->name, name) || !text_equal((*subject)->namespace, namespace)) continue;
        if (*found)
            return error_set(err, ERROR_INVALID, "both a %s and a %s are named %s; write the workload as TYPE/NAME",
                             (*found)->kind, (*subject)->kind, name);
        *found = *subject;
    }
    return true;
}

/* For rows that name no container: the workload's only one, or with no cluster one named after it. */
static bool choose_container(struct series *series, struct error *err) {
    const struct subject *subject = series->subject;
    size_t count = 0;
    series->container = subject->name;
    VEC_EACH (studied, &subject->containers)
        if (studied->in_template && studied->spec->role == CONTAINER_MAIN) series->container = studied->name, count++;
    return count < 2 ||
           error_set(err, ERROR_INVALID, "%s has %zu containers, and the row names none; add a container column",
                     subject->name, count);
}

/* A slip in one cell would quietly split a workload's history in two. */
static void doubt_name(struct import *import, const struct csv *row, const char *name) {
    size_t len = strlen(name);
    bool is_usual = !len || (str_consists_of(str_of(name), DNS_LABEL_CHARACTERS ".") && name[len - 1] != '.');
    if (is_usual || import->has_odd_name) return;
    import->has_odd_name = true;
    study_warn(import->study,
               "line %zu: \"%s\" is not a Kubernetes name; its rows count apart from any spelt otherwise", row->line,
               name);
}

static bool place_series(struct import *import, struct series *series, const struct csv *row, struct error *err) {
    struct study *study = import->study;
    struct str type, bare;
    const char *namespace = text_or(arena_str(&import->arena, row->cells[NAMESPACE]), import->file->namespace);
    const char *kind = str_cut(row->cells[WORKLOAD], '/', &type, &bare) ? usage_file_kind(type) : NULL;
    const char *name = arena_str(&import->arena, kind ? bare : row->cells[WORKLOAD]);
    kind = text_or(kind, "");
    if (!*name) return error_set(err, ERROR_INVALID, "the workload is empty");
    if (study->kube) {
        if (!find_in_cluster(import, namespace, kind, name, &series->subject, err)) return false;
    } else if (import->file->wants(import->file->context, namespace, kind, name)) {
        series->subject = study_find(study, namespace, kind, name);
        if (!series->subject) series->subject = study_add(study, namespace, kind, name);
    }
    series->container = arena_str(&import->arena, row->cells[CONTAINER]);
    const char *names[] = {namespace, name, series->container, arena_str(&import->arena, row->cells[POD])};
    for (size_t i = 0; i < COUNT(names); i++) doubt_name(import, row, names[i]);
    if (series->subject && !*series->container && !choose_container(series, err)) return false;
    if (study->kube && series->subject && !subject_find(series->subject, series->container)) series->subject = NULL;
    if (!series->subject && !import->unmatched++)
        import->first_unmatched = arena_printf(&import->arena, "%s/%s%s%s", namespace, name,
                                               *series->container ? ", container " : "", series->container);
    return true;
}

static struct series *series_of(struct import *import, const struct csv *row, struct error *err) {
    char key[(CONTAINER - NAMESPACE + 1) * (LONGEST_NAME + 1)];
    size_t len = 0;
    for (size_t column = NAMESPACE; column <= CONTAINER; column++) {
        struct str cell = row->cells[column];
        if (cell.len > LONGEST_NAME) {
            error_fill(err, ERROR_INVALID, "the %s is longer than the limit of %d bytes", columns[column].name,
                       LONGEST_NAME);
            return NULL;
        }
        for (size_t i = 0; i < cell.len; i++) key[len++] = (char)(cell.ptr[i] ? cell.ptr[i] : ' ');
        key[len++] = FIELD_END;
    }
    struct series *series = map_find(&import->by_key, (struct str){key, len});
    if (series) return series;
    if (import->series.len == MAX_SERIES) {
        error_fill(err, ERROR_INVALID, "the file has more than the limit of %d containers of pods; split it",
                   MAX_SERIES);
        return NULL;
    }
    series = ARENA_NEW(&import->arena, struct series);
    series->key = arena_str(&import->arena, (struct str){key, len});
    map_put(&import->by_key, series->key, series);
    *VEC_PUSH(&import->arena, &import->series) = series;
    return place_series(import, series, row, err) ? series : NULL;
}

static bool is_series_of(const struct series *series, const struct csv *row) {
    const char *key = series->key;
    for (size_t column = NAMESPACE; column <= CONTAINER; column++) {
        struct str cell = row->cells[column];
        for (size_t i = 0; i < cell.len; i++)
            if (*key == 0 || *key++ != cell.ptr[i]) return false;
        if (*key++ != FIELD_END) return false;
    }
    return true;
}

/* Exports repeat their series in one order, so the last row's successor is nearly always right, and saves a look-up. */
static struct series *next_series(struct import *import, const struct csv *row, struct error *err) {
    struct series *previous = import->latest, *series = previous ? previous->successor : NULL;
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
    if (time <= import->study->now + TIME_DAY) {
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
    struct usage_reading reading = {.amounts = {AMOUNT_UNSET, AMOUNT_UNSET}};
    if (!csv_time(row, TIME, &reading.time, err)) return false;
    RESOURCE_EACH (r) {
        if (!csv_is_missing(row, CPU_USED + r) && !csv_amount(row, CPU_USED + r, r, &reading.amounts[r], err))
            return false;
        import->most[r] = MAX(import->most[r], reading.amounts[r]);
    }
    struct series *series = next_series(import, row, err);
    if (!series) return false;
    if (++import->rows % PROGRESS_ROWS == 0) import->study->progress("Reading rows", import->rows, 0);
    if (!series->subject) return true;
    readings_add(&series->readings, reading);
    note_time(import, row, reading.time);
    return true;
}

static int compare_series(const void *left, const void *right) {
    return strcmp((*(struct series *const *)left)->key, (*(struct series *const *)right)->key);
}

static int compare_containers(const void *left, const void *right) {
    return strcmp(((const struct studied_container *)left)->name, ((const struct studied_container *)right)->name);
}

/* In the order of their names, so that the order of rows cannot touch even the last bits of a result. */
static void hand_over(struct import *import) {
    struct study *study = import->study;
    size_t clashes = 0;
    study->timeline_start = import->first;
    study->timeline_end = import->last;
    VEC_SORT(&import->series, compare_series);
    for (size_t i = 0; i < import->series.len; i++) {
        struct series *series = import->series.items[i];
        if (!series->subject) continue;
        struct studied_container *studied = subject_find(series->subject, series->container);
        if (!studied) studied = subject_add(study, series->subject, series->container);
        series->subject->source = SOURCE_CSV;
        clashes += readings_hand_over(&series->readings, study, studied);
        study->progress("Counting samples", (int64_t)i, (int64_t)import->series.len);
    }
    VEC_EACH (subject, &study->subjects)
        if (!study->kube) VEC_SORT(&(*subject)->containers, compare_containers);
    if (clashes)
        study_warn(study,
                   "%zu row%s the time of another for the same pod and container, and only the larger counts; "
                   "tell them apart with the columns pod and container",
                   clashes, clashes == 1 ? " has" : "s have");
}

static void warn_of_doubts(const struct import *import) {
    struct study *study = import->study;
    if (import->most[RESOURCE_MEMORY] > 0 && import->most[RESOURCE_MEMORY] < IMPLAUSIBLE_MEMORY)
        study_warn(study, "no memory in the file is over %ld bytes; if they are MiB, write them as 300Mi",
                   import->most[RESOURCE_MEMORY]);
    if (import->most[RESOURCE_CPU] > IMPLAUSIBLE_CPU)
        study_warn(study, "the file has CPU of %ld cores; if they are millicores, write them as 250m",
                   import->most[RESOURCE_CPU] / MILLICORES);
    if (import->last > study->now + TIME_DAY)
        study_warn(study, "the file has a time in the future, %s; the latest samples outweigh all others",
                   timestamp_text(import->last).text);
    bool any_matched = import->unmatched < import->series.len;
    if (import->unmatched && !any_matched)
        study_warn(study, "no row is of a chosen workload; the first is of %s", import->first_unmatched);
}

bool study_read_csv(struct study *study, const struct usage_file *file, struct error *err) {
    struct import import = {study, file, .first = INT64_MAX};
    struct csv csv = {columns, COLUMN_COUNT, take_row, &import};
    const char *shown = file_argument_name(file->path);
    bool ok = csv_read_file(&csv, file->path, err) &&
              (import.rows || error_set(err, ERROR_INVALID, "%s has a header and no rows", shown)) &&
              check_times(&import, shown, err);
    if (ok) {
        hand_over(&import);
        warn_of_doubts(&import);
    }
    study->source_details[SOURCE_CSV] = shown;
    VEC_EACH (series, &import.series) buf_release(&(*series)->readings.packed);
    map_release(&import.by_key);
    arena_release(&import.arena);
    return ok;
}
