/* The threads that do the engine's blocking calls, so that its own task never waits. Each lane has its own queue and
 * threads, which start when they are first needed: a slow Prometheus or a thousand statuses cannot delay a wake-up. */
#pragma once
#include "base/error.h"

enum lane { LANE_QUERY, LANE_SCRAPE, LANE_REVIEW, LANE_SCALE, LANE_WAKE, LANE_STATUS, LANE_COUNT };

/* The first member of a larger struct on the heap. */
struct job {
    bool (*run)(struct job *job, struct error *err); /* on a worker: it touches nothing but the job */
    void (*finish)(struct job *job); /* on the task that opened the lanes; the job is freed afterwards */
    bool ok;
    struct error err;
    struct job *next;
};

struct lanes;
/* The calling task is woken when jobs are done, and only it may use the functions below. */
struct lanes *lanes_open(void);
void lanes_submit(struct lanes *lanes, enum lane lane, struct job *job);
/* Finishes the jobs that are done. */
void lanes_collect(struct lanes *lanes);
bool lanes_are_busy(const struct lanes *lanes);
/* Interrupts the workers and finishes every job, those that never ran with ERROR_STOPPED. No job may be submitted
 * meanwhile. Ignores NULL. */
void lanes_close(struct lanes *lanes);
