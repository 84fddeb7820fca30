/* Threads for an engine's blocking calls. Each queue has workers of its own, started when they are first needed, so a
 * slow queue delays no other. Within a queue, tenants take turns. */
#pragma once
#include "engine/job.h"

struct queue_options {
    const char *name; /* of its workers in the log */
    size_t workers;
    /* For jobs that may hang, or else 0. Those that take long then cease to count against `workers`, and the threads
     * grow up to this many, which tenants share by the rules in engine/fair_queue.h. */
    size_t most_workers;
    size_t suspects_per_tenant;
};

struct workqueue;
/* The calling task is woken when jobs are done, and only it may use the functions below. */
struct workqueue *workqueue_open(const struct queue_options *queues, size_t count);
/* The index is the queue's place in the table given to workqueue_open. */
void workqueue_add(struct workqueue *workqueue, size_t index, struct job *job);
/* Finishes the jobs that are done. */
void workqueue_collect(struct workqueue *workqueue);
/* Adds workers where jobs wait behind slow ones. Call it after adding jobs, and again at the clock_now() that it
 * returns, which may be TIME_NEVER. */
int64_t workqueue_tend(struct workqueue *workqueue, int64_t now);
bool workqueue_is_busy(const struct workqueue *workqueue);
/* Interrupts the workers and finishes every job, those that never ran with ERROR_STOPPED. No job may be added
 * meanwhile. Ignores NULL. */
void workqueue_close(struct workqueue *workqueue);

/* Calls each(context, i) for every i below count on up to `workers` threads (32 at most), and waits for them. Their
 * waits are interrupted when the caller's are, but no index is left out. */
void workqueue_for_each(size_t count, size_t workers, void (*each)(void *context, size_t index), void *context);
