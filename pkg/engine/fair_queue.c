#include "engine/fair_queue.h"

#include <stdlib.h>

/* One tenant's suspect jobs, or its others. It exists while any waits or runs. */
struct job_lane {
    struct job_lane *previous, *next;
    struct job_list waiting;
    size_t running;
    bool is_suspect;
    char tenant[];
};

static void join_line(struct fair_queue *queue, struct job_lane *lane) {
    lane->previous = queue->last;
    lane->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = lane;
    queue->last = lane;
}

static void leave_line(struct fair_queue *queue, const struct job_lane *lane) {
    *(lane->previous ? &lane->previous->next : &queue->first) = lane->next;
    *(lane->next ? &lane->next->previous : &queue->last) = lane->previous;
}

static bool may_start(const struct fair_queue *queue, const struct job_lane *lane) {
    if (lane->is_suspect && queue->suspects_per_tenant && lane->running >= queue->suspects_per_tenant) return false;
    size_t share = lane->is_suspect ? queue->running_suspects : lane->running;
    return !queue->capacity || share < queue->capacity - queue->running;
}

static struct job_lane *next_lane(const struct fair_queue *queue) {
    struct job_lane *best = NULL;
    for (struct job_lane *lane = queue->first; lane && !(best && best->running == 0); lane = lane->next)
        if ((!best || lane->running < best->running) && may_start(queue, lane)) best = lane;
    return best;
}

bool fair_queue_add(struct fair_queue *queue, struct job *job) {
    const char *tenant = text_or(job->tenant, "");
    struct job_lane *lane = map_get(&queue->lanes[job->is_suspect], tenant);
    if (!lane) {
        lane = HEAP_NEW_NAMED(struct job_lane, tenant, tenant);
        lane->is_suspect = job->is_suspect;
        map_put(&queue->lanes[lane->is_suspect], lane->tenant, lane);
    }
    if (lane->waiting.len == 0) join_line(queue, lane);
    job_list_push(&lane->waiting, job);
    job->lane = lane;
    queue->waiting++;
    return may_start(queue, lane);
}

bool fair_queue_can_start(const struct fair_queue *queue) { return next_lane(queue) != NULL; }

struct job *fair_queue_start(struct fair_queue *queue) {
    struct job_lane *lane = next_lane(queue);
    if (!lane) return NULL;
    struct job *job = job_list_pop(&lane->waiting);
    leave_line(queue, lane);
    if (lane->waiting.len) join_line(queue, lane);
    lane->running++;
    queue->waiting--;
    queue->running++;
    queue->running_suspects += lane->is_suspect;
    return job;
}

void fair_queue_end(struct fair_queue *queue, const struct job *job) {
    struct job_lane *lane = job->lane;
    queue->running--;
    queue->running_suspects -= lane->is_suspect;
    if (--lane->running || lane->waiting.len) return;
    map_remove(&queue->lanes[lane->is_suspect], lane->tenant);
    free(lane);
}

void fair_queue_release(struct fair_queue *queue) {
    for (size_t i = 0; i < COUNT(queue->lanes); i++) map_release(&queue->lanes[i]);
}
