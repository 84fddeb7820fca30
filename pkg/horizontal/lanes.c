#include "horizontal/lanes.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/task.h"

/* While a lane has a backlog, results are handed over this many at a time. */
enum { MAX_WORKERS = 32, BATCH = 32 };

static const struct {
    const char *name;
    size_t workers;
} lane_kinds[LANE_COUNT] = {
    [LANE_QUERY] = {"query", MAX_WORKERS}, [LANE_SCRAPE] = {"scrape", MAX_WORKERS}, [LANE_REVIEW] = {"horizontal", 4},
    [LANE_SCALE] = {"horizontal", 8},      [LANE_WAKE] = {"horizontal", 8},         [LANE_STATUS] = {"horizontal", 2},
};

struct queue {
    struct job *first, *last;
    size_t len;
};

struct team {
    struct lanes *lanes;
    struct queue waiting;
    pthread_cond_t has_work;
    struct task *workers[MAX_WORKERS];
    size_t worker_count, running;
};

struct lanes {
    struct task *owner;
    size_t unfinished; /* the owner's alone */
    pthread_mutex_t lock;
    bool closing;
    struct queue done;
    struct team teams[LANE_COUNT];
};

static void push(struct queue *queue, struct job *job) {
    job->next = NULL;
    *(queue->len++ ? &queue->last->next : &queue->first) = job;
    queue->last = job;
}

static struct job *pop(struct queue *queue) {
    if (queue->len == 0) return NULL;
    struct job *job = queue->first;
    queue->first = job->next;
    queue->len--;
    return job;
}

static void work(void *context) {
    struct team *team = context;
    struct lanes *lanes = team->lanes;
    pthread_mutex_lock(&lanes->lock);
    while (!lanes->closing) {
        struct job *job = pop(&team->waiting);
        if (!job) {
            pthread_cond_wait(&team->has_work, &lanes->lock);
            continue;
        }
        team->running++;
        pthread_mutex_unlock(&lanes->lock);
        job->ok = job->run(job, &job->err);
        pthread_mutex_lock(&lanes->lock);
        team->running--;
        push(&lanes->done, job);
        if (team->waiting.len == 0 || lanes->done.len == BATCH) task_wake(lanes->owner);
    }
    pthread_mutex_unlock(&lanes->lock);
}

struct lanes *lanes_open(void) {
    struct lanes *lanes = HEAP_NEW(struct lanes);
    lanes->owner = task_current();
    pthread_mutex_init(&lanes->lock, NULL);
    for (size_t i = 0; i < LANE_COUNT; i++) {
        lanes->teams[i].lanes = lanes;
        pthread_cond_init(&lanes->teams[i].has_work, NULL);
    }
    return lanes;
}

void lanes_submit(struct lanes *lanes, enum lane lane, struct job *job) {
    struct team *team = &lanes->teams[lane];
    lanes->unfinished++;
    pthread_mutex_lock(&lanes->lock);
    push(&team->waiting, job);
    bool short_handed = team->waiting.len + team->running > team->worker_count;
    pthread_mutex_unlock(&lanes->lock);
    pthread_cond_signal(&team->has_work);
    if (short_handed && team->worker_count < lane_kinds[lane].workers)
        team->workers[team->worker_count++] = task_start(lane_kinds[lane].name, work, team);
}

void lanes_collect(struct lanes *lanes) {
    pthread_mutex_lock(&lanes->lock);
    struct queue done = lanes->done;
    lanes->done = (struct queue){0};
    pthread_mutex_unlock(&lanes->lock);
    for (struct job *job; (job = pop(&done));) {
        lanes->unfinished--;
        job->finish(job);
        free(job);
    }
}

bool lanes_are_busy(const struct lanes *lanes) { return lanes->unfinished > 0; }

void lanes_close(struct lanes *lanes) {
    if (!lanes) return;
    pthread_mutex_lock(&lanes->lock);
    lanes->closing = true;
    pthread_mutex_unlock(&lanes->lock);
    for (struct team *team = lanes->teams; team < lanes->teams + LANE_COUNT; team++) {
        pthread_cond_broadcast(&team->has_work);
        for (size_t i = 0; i < team->worker_count; i++) task_stop(team->workers[i]);
    }
    for (struct team *team = lanes->teams; team < lanes->teams + LANE_COUNT; team++) {
        for (size_t i = 0; i < team->worker_count; i++) task_finish(team->workers[i]);
        pthread_cond_destroy(&team->has_work);
    }
    for (struct team *team = lanes->teams; team < lanes->teams + LANE_COUNT; team++)
        for (struct job *job; (job = pop(&team->waiting));) {
            error_fill(&job->err, ERROR_STOPPED, "stopped");
            push(&lanes->done, job);
        }
    lanes_collect(lanes);
    pthread_mutex_destroy(&lanes->lock);
    free(lanes);
}
