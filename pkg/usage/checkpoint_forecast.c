#include "usage/checkpoint_forecast.h"

#include <math.h>

#include "usage/checkpoint_histogram.h"
#include "json/writer.h"

/* Whole millicores keep the text short, and NaN becomes null. Each hour is [days, usual change, mean, request]. */
const char *forecast_text(struct arena *arena, const struct forecast *forecast) {
    struct buf out = {0};
    json_write(&out, "{");
    checkpoint_time_write(&out, "last", forecast->last);
    json_write(&out, "'spacingSeconds':%ld,'level':%g,'expected':%g,'hourSum':%g,'hourMinutes':%g,'request':%ld",
               forecast->spacing / TIME_SECOND, forecast->level, forecast->expected, round(forecast->hour_sum),
               forecast->hour_minutes, forecast->request);
    checkpoint_histogram_write(&out, "errors", &forecast->errors);
    json_write(&out, "'hours':[");
    for (const struct forecast_hour *hour = forecast->hours; hour < forecast->hours + HOURS_IN_DAY; hour++)
        json_write(&out, "[%d,%g,%g,%g]", hour->days, round(hour->usual_change), round(hour->mean),
                   round(hour->request));
    json_write(&out, "]}");
    return arena_take(arena, &out);
}

/* Whoever may edit a checkpoint may write anything here. */
static double bounded(const struct json *object, const char *path, double least, double fallback) {
    double value = json_double(object, path, NAN);
    return value >= least && value <= INT32_MAX ? value : fallback;
}

static void restore_hour(struct forecast_hour *hour, const struct json *row) {
    if (json_count(row) != 4) return;
    const struct json *days = json_first(row), *change = days->next, *mean = change->next;
    *hour = (struct forecast_hour){.days = (int32_t)fmin(bounded(days, "", 0, 0), INT16_MAX),
                                   .usual_change = (float)bounded(change, "", -INT32_MAX, 0),
                                   .mean = (float)bounded(mean, "", 0, NAN),
                                   .request = (float)bounded(mean->next, "", 0, NAN)};
}

struct forecast *forecast_restore(const char *text) {
    if (!*text) return NULL;
    struct arena arena = {0};
    struct error ignored;
    struct stored_histogram errors;
    struct forecast *forecast = NULL;
    const struct json *stored = json_parse(&arena, str_of(text), &ignored);
    if (json_time(stored, "last") > 0 && json_count(json_get(stored, "hours")) == HOURS_IN_DAY &&
        checkpoint_histogram_read(json_get(stored, "errors"), &errors, &ignored)) {
        forecast = forecast_new();
        forecast->last = json_time(stored, "last");
        forecast->spacing = (int64_t)bounded(stored, "spacingSeconds", 0, 0) * TIME_SECOND;
        forecast->level = bounded(stored, "level", 0, 0);
        forecast->expected = bounded(stored, "expected", 0, NAN);
        forecast->hour_sum = bounded(stored, "hourSum", 0, 0);
        forecast->hour_minutes = bounded(stored, "hourMinutes", 0, 0);
        forecast->request = (int64_t)bounded(stored, "request", 0, 0);
        histogram_restore(&forecast->errors, &errors);
        struct forecast_hour *hour = forecast->hours;
        JSON_EACH (row, json_get(stored, "hours")) restore_hour(hour++, row);
    }
    arena_release(&arena);
    return forecast;
}
