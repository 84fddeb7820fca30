#include "engine/engine.h"

#include "base/clock.h"
#include "base/metrics.h"

static const struct metric last_activity = {
    "last_activity_timestamp_seconds", "When each step last ended.", METRIC_GAUGE, {"engine", "step"}};
static const struct metric step_duration = {
    "step_duration_seconds", "How long each step takes.", METRIC_HISTOGRAM, {"engine", "step"}};
static const struct metric decisions = {
    "decisions_total", "Decisions that the engines acted on.", METRIC_COUNTER, {"engine", "decision"}};

double engine_step_done(const char *engine, const char *step, double began) {
    double now = clock_seconds();
    metric_set(&last_activity, (double)clock_wall() / TIME_SECOND, engine, step);
    metric_observe(&step_duration, now - began, engine, step);
    return now;
}

void engine_count_decision(const char *engine, const char *decision) { metric_add(&decisions, 1, engine, decision); }
