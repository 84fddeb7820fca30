/* The constants were chosen on public traces: see docs/performance.md. */
#include "model/sizing/forecast.h"

#include <math.h>
#include <stdlib.h>

#define LEVEL_HALF_LIFE (20 * TIME_MINUTE)
/* A sample stands for no longer than this, and an hour needs this many minutes of them to count. */
#define LONGEST_SPACING (15 * TIME_MINUTE)
enum { FEWEST_MINUTES = 15 };
static const double new_day_weight = 0.3, trust_in_usual_change = 0.75;
static const double error_percentile = 0.95, margin = 1.06, least_move = 0.05;

struct forecast *forecast_new(void) {
    struct forecast *forecast = HEAP_NEW(struct forecast);
    forecast->expected = NAN;
    forecast->errors = histogram_new(RESOURCE_CPU, TIME_DAY);
    for (size_t i = 0; i < HOURS_IN_DAY; i++) forecast->hours[i].mean = forecast->hours[i].request = NAN;
    return forecast;
}

void forecast_free(struct forecast *forecast) {
    if (!forecast) return;
    histogram_release(&forecast->errors);
    free(forecast->pending);
    free(forecast);
}

void forecast_note(struct forecast *forecast, const struct series *series) {
    const struct pending_minute *held = forecast->pending, *held_end = held + forecast->pending_count;
    const struct sample *sample = series->samples, *end = sample + series->count;
    struct pending_minute *merged = heap_resize(NULL, (forecast->pending_count + series->count) * sizeof *merged);
    size_t count = 0;
    while (held < held_end || sample < end) {
        struct pending_minute next;
        if (sample == end || (held < held_end && held->minute <= sample->time / TIME_MINUTE)) {
            next = *held++;
        } else {
            next = (struct pending_minute){.minute = (int32_t)MIN(sample->time / TIME_MINUTE, INT32_MAX),
                                           .amount = (int32_t)MIN(sample->amount, INT32_MAX)};
            sample++;
        }
        if (count && merged[count - 1].minute == next.minute) next.amount = MAX(next.amount, merged[--count].amount);
        merged[count++] = next;
    }
    free(forecast->pending);
    forecast->pending = merged;
    forecast->pending_count = count;
}

static struct forecast_hour *hour_of_day(struct forecast *forecast, int64_t hour) {
    return &forecast->hours[(hour + HOURS_IN_DAY) % HOURS_IN_DAY];
}

static void decide(struct forecast *forecast, double expected, double ceiling) {
    double error = histogram_percentile(&forecast->errors, error_percentile) * MILLICORES;
    /* The first hour has no errors to go by. */
    double need = margin * (histogram_empty(&forecast->errors) ? ceiling : fmin(expected + error, ceiling));
    if (fabs(need - (double)forecast->request) > least_move * (double)forecast->request)
        forecast->request = MAX(llround(need), 1);
}

/* Learns from the hour that is over, and decides for the next one with samples. */
static void begin_hour(struct forecast *forecast, int64_t hour, double ceiling) {
    int64_t ended = forecast->last / TIME_HOUR;
    struct forecast_hour *past = hour_of_day(forecast, ended);
    bool counts = forecast->hour_minutes >= FEWEST_MINUTES;
    past->mean = counts ? (float)(forecast->hour_sum / forecast->hour_minutes) : NAN;
    past->request = forecast->request ? (float)forecast->request : NAN;
    double change = past->mean - hour_of_day(forecast, ended - 1)->mean;
    if (!isnan(change)) {
        past->days++;
        past->usual_change += (float)(fmax(new_day_weight, 1.0 / past->days) * (change - past->usual_change));
    }
    for (int64_t missed = ended + 1; missed < MIN(hour, ended + 1 + HOURS_IN_DAY); missed++)
        hour_of_day(forecast, missed)->mean = hour_of_day(forecast, missed)->request = NAN;
    forecast->hour_sum = forecast->hour_minutes = 0;
    if (!counts && !forecast->request) return;
    forecast->expected = fmax(0, forecast->level + trust_in_usual_change * hour_of_day(forecast, hour)->usual_change);
    decide(forecast, forecast->expected, ceiling);
}

/* A sample that comes late, from a pod that is scraped behind the others, counts as if it came with the last one. */
static void take(struct forecast *forecast, int64_t time, double amount, double ceiling) {
    if (!forecast->last) {
        forecast->last = time;
        forecast->level = amount;
    }
    if (time / TIME_HOUR > forecast->last / TIME_HOUR) begin_hour(forecast, time / TIME_HOUR, ceiling);
    int64_t elapsed = MAX(time - forecast->last, 0);
    if (elapsed) forecast->spacing = MIN(elapsed, LONGEST_SPACING);
    forecast->last += elapsed;
    forecast->level += (amount - forecast->level) * (1 - exp2(-(double)elapsed / LEVEL_HALF_LIFE));
    double minutes = (double)MIN(elapsed, LONGEST_SPACING) / TIME_MINUTE;
    forecast->hour_sum += amount * minutes;
    forecast->hour_minutes += minutes;
    if (isnan(forecast->expected)) return;
    /* Differences, since ratios blow up on a workload that is nearly idle. */
    histogram_add(&forecast->errors, fmax(amount - forecast->expected, 0) / MILLICORES, fmax(minutes, 1),
                  forecast->last);
    /* Growth does not wait for the hour, nor for the ceiling to catch up. */
    if (forecast->level > (double)forecast->request) decide(forecast, forecast->level, fmax(ceiling, amount));
}

void forecast_settle(struct forecast *forecast, int64_t ceiling) {
    for (size_t i = 0; i < forecast->pending_count; i++)
        take(forecast, forecast->pending[i].minute * TIME_MINUTE, forecast->pending[i].amount, (double)ceiling);
    free(forecast->pending);
    forecast->pending = NULL;
    forecast->pending_count = 0;
}

int64_t forecast_request(const struct forecast *forecast, int64_t ceiling) {
    int64_t coming = (forecast->last + forecast->spacing) / TIME_HOUR;
    if (coming == forecast->last / TIME_HOUR) return forecast->request;
    struct forecast ahead = *forecast;
    begin_hour(&ahead, coming, (double)ceiling);
    return ahead.request;
}
