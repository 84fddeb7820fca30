/* Threads for an engine's blocking calls. Each queue has workers of its own, started when they are first needed, so a
 * slow queue delays no other. */
#pragma once
#include "base/error.h"

/* The first member of a larger struct on the heap. */
struct job {
    bool (*run)(struct job *job, struct error *err); /* on a worker: it touches nothing but the job */
    void (*finish)(struct job *job);                 /* on the task that opened the workqueue; then the job is freed */
    bool ok;
    struct error err;
    struct job *next;
};

struct queue_options {
    const char *name; /* of its workers in the log */
    size_t workers;   /* 32 at most */
};

struct workqueue;
/* The calling task is woken when jobs are done, and only it may use the functions below. */
struct workqueue *workqueue_open(const struct queue_options *queues, size_t count);
/* The index is the queue's place in the table given to workqueue_open. */
void workqueue_add(struct workqueue *workqueue, size_t index, struct job *job);
/* Finishes the jobs that are done. */
void workqueue_collect(struct workqueue *workqueue);
bool workqueue_is_busy(const struct workqueue *workqueue);
/* Interrupts the workers and finishes every job, those that never ran with ERROR_STOPPED. No job may be added
 * meanwhile. Ignores NULL. */
void workqueue_close(struct workqueue *workqueue);

/* Calls each(context, i) for every i below count on up to `workers` threads, and waits for them. Their waits are
 * interrupted when the caller's are, but no index is left out. */
void workqueue_for_each(size_t count, size_t workers, void (*each)(void *context, size_t index), void *context);
