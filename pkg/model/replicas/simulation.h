/* Replays a trace through the live decision code. With ready counts, the rows go to the KPA exactly as given.
 * Without them they go through the whole load decision. Either way the pods are those that the policy asks for, and
 * take a fixed time to start. */
#pragma once
#include "model/replicas/kpa.h"
#include "model/replicas/timetable.h"
#include "model/replicas/trace.h"

struct simulated_second {
    int64_t second;      /* from the first row's, or from 0 if the trace has dates */
    double load;         /* the last one recorded, or NaN before the first */
    int64_t pods, ready; /* after any tick */
    bool ticked;
    struct kpa_answer
        answer; /* of the tick, with `desired` after the bounds and, in a model, after the rules for zero */
};

struct simulation_summary {
    int64_t seconds, pod_seconds;
    int64_t short_seconds; /* load was above the ready pods times the target */
    int64_t zero_seconds, panic_seconds;
    int64_t most_pods, changes;
    double most_load;
    int64_t recorded_pod_seconds, recorded_short_seconds; /* by the trace's ready counts, if it has them */
};

struct simulation {
    const struct trace *trace;
    struct load_rules rules;
    int64_t startup_time;
    void (*visit)(void *context, const struct simulated_second *second);
    void *context;
    const struct timetable *timetable; /* NULL, or the bounds at each time of a trace with dates */
};

int64_t simulation_seconds(const struct trace *trace);
struct simulation_summary simulation_run(const struct simulation *simulation);
