/* Jobs that wait for a limited number of workers, in an order that lets no tenant hold up another. The next job is
 * that of the tenant with the fewest running, and a tenant's own jobs keep their order. Not thread-safe. */
#pragma once
#include "base/map.h"
#include "engine/job.h"

/* Zero is empty, and has no limits. */
struct fair_queue {
    /* Unless it is 0, a tenant starts a job only while it runs fewer than are left of this many. So one tenant gets
     * half, two get a third each, and some are always left for the next. All suspect jobs together are held to the
     * same rule, and none counts against its tenant's other jobs. */
    size_t capacity;
    size_t suspects_per_tenant; /* running at once; 0 for no limit of its own */

    size_t waiting, running, running_suspects;
    struct map lanes[2];           /* by tenant; the second is of suspect jobs */
    struct job_lane *first, *last; /* those with jobs that wait, in the order of their turns */
};

/* Returns whether the job's tenant could start one now. */
bool fair_queue_add(struct fair_queue *queue, struct job *job);
bool fair_queue_can_start(const struct fair_queue *queue);
/* The next job, which counts as running until fair_queue_end; or NULL if none may start. */
struct job *fair_queue_start(struct fair_queue *queue);
void fair_queue_end(struct fair_queue *queue, const struct job *job);
/* No job may be waiting or running. */
void fair_queue_release(struct fair_queue *queue);
