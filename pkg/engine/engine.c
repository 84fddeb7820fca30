#include "engine/engine.h"

#include "base/clock.h"
#include "base/metrics.h"

static const struct metric last_activity = {.name = "last_activity_timestamp_seconds",
                                            .help = "When each step last ended.",
                                            .type = METRIC_GAUGE,
                                            .labels = {"engine", "step"}};
static const struct metric step_duration = {.name = "step_duration_seconds",
                                            .help = "How long each step takes.",
                                            .type = METRIC_HISTOGRAM,
                                            .labels = {"engine", "step"}};
static const struct metric decisions = {.name = "decisions_total",
                                        .help = "Decisions that the engines acted on.",
                                        .type = METRIC_COUNTER,
                                        .labels = {"engine", "decision"}};

double engine_step_done(const char *engine, const char *step, double began) {
    double now = clock_seconds();
    metric_set(&last_activity, (double)clock_wall() / TIME_SECOND, engine, step);
    metric_observe(&step_duration, now - began, engine, step);
    return now;
}

void engine_count_decision(const char *engine, const char *decision) { metric_add(&decisions, 1, engine, decision); }
