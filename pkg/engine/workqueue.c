#include "engine/workqueue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/task.h"
#include "engine/fair_queue.h"
#include "os/os.h"

/* While a queue has a backlog, results are handed over BATCH at a time. */
enum { MAX_LOOP_WORKERS = 32, BATCH = 32 };
/* If jobs wait for this long while few others end, those that run count as slow. */
#define SLOW_AFTER (TIME_SECOND / 20)

struct queue {
    struct workqueue *workqueue;
    struct queue_options options;
    struct fair_queue jobs;
    pthread_cond_t has_work;
    struct task **workers;
    size_t worker_count;
    size_t fresh;    /* running jobs that do not count as slow */
    uint64_t period; /* moves on whenever all the running jobs come to count as slow */
    size_t ended;    /* since review_at was set */
    int64_t review_at;
};

struct workqueue {
    struct task *owner;
    size_t unfinished; /* only the owner touches it */
    pthread_mutex_t lock;
    bool closing;
    struct job_list done;
    size_t len;
    struct queue items[];
};

static struct job *start_job(struct queue *queue) {
    if (queue->workqueue->closing || queue->fresh >= queue->options.workers) return NULL;
    struct job *job = fair_queue_start(&queue->jobs);
    queue->fresh += job != NULL;
    return job;
}

static void work(void *context) {
    struct queue *queue = context;
    struct workqueue *workqueue = queue->workqueue;
    pthread_mutex_lock(&workqueue->lock);
    for (struct job *job = start_job(queue); job || !workqueue->closing;) {
        if (!job) {
            pthread_cond_wait(&queue->has_work, &workqueue->lock);
            job = start_job(queue);
            continue;
        }
        uint64_t period = queue->period;
        pthread_mutex_unlock(&workqueue->lock);
        job->ok = job->run(job, &job->err);
        pthread_mutex_lock(&workqueue->lock);
        fair_queue_end(&queue->jobs, job);
        queue->fresh -= period == queue->period;
        queue->ended++;
        job_list_push(&workqueue->done, job);
        job = start_job(queue);
        if (!job || job->is_suspect || workqueue->done.len == BATCH) task_wake(workqueue->owner);
    }
    pthread_mutex_unlock(&workqueue->lock);
}

static size_t most_workers(const struct queue *queue) {
    return MAX(queue->options.workers, queue->options.most_workers);
}

struct workqueue *workqueue_open(const struct queue_options *queues, size_t count) {
    struct workqueue *workqueue = heap_alloc(sizeof *workqueue + count * sizeof(struct queue));
    *workqueue = (struct workqueue){.owner = task_current(), .lock = PTHREAD_MUTEX_INITIALIZER, .len = count};
    for (size_t i = 0; i < count; i++) {
        struct queue *queue = &workqueue->items[i];
        *queue = (struct queue){
            .workqueue = workqueue,
            .options = queues[i],
            .jobs = {.capacity = queues[i].most_workers, .suspects_per_tenant = queues[i].suspects_per_tenant},
            .has_work = PTHREAD_COND_INITIALIZER,
            .review_at = TIME_NEVER};
        queue->workers = (struct task **)heap_alloc(sizeof(struct task *) * most_workers(queue));
    }
    return workqueue;
}

/* How many more jobs the queue may start, if their tenants may. The lock is held. */
static size_t openings(const struct queue *queue) {
    return MIN(queue->jobs.waiting, queue->options.workers - queue->fresh);
}

/* Wakes a worker, and starts one if there are fewer than `needed`. */
static void call_worker(struct queue *queue, size_t needed) {
    pthread_cond_signal(&queue->has_work);
    if (queue->worker_count < MIN(needed, most_workers(queue)))
        queue->workers[queue->worker_count++] = task_start(queue->options.name, work, queue);
}

void workqueue_add(struct workqueue *workqueue, size_t index, struct job *job) {
    struct queue *queue = &workqueue->items[index];
    workqueue->unfinished++;
    pthread_mutex_lock(&workqueue->lock);
    bool may_start = fair_queue_add(&queue->jobs, job) && openings(queue);
    size_t needed = queue->jobs.running + openings(queue);
    pthread_mutex_unlock(&workqueue->lock);
    if (may_start) call_worker(queue, needed);
}

static int64_t tend(struct queue *queue, int64_t now) {
    size_t calls = 0;
    pthread_mutex_lock(&queue->workqueue->lock);
    if (!fair_queue_can_start(&queue->jobs)) {
        queue->review_at = TIME_NEVER;
    } else if (queue->review_at == TIME_NEVER || now >= queue->review_at) {
        if (now >= queue->review_at && queue->ended < queue->options.workers) {
            queue->period++;
            queue->fresh = 0;
        }
        if (now >= queue->review_at) calls = openings(queue);
        queue->ended = 0;
        queue->review_at = now + SLOW_AFTER;
    }
    size_t needed = queue->jobs.running + calls;
    pthread_mutex_unlock(&queue->workqueue->lock);
    for (size_t i = 0; i < calls; i++) call_worker(queue, needed);
    return queue->review_at;
}

int64_t workqueue_tend(struct workqueue *workqueue, int64_t now) {
    int64_t next = TIME_NEVER;
    for (size_t i = 0; i < workqueue->len; i++)
        if (workqueue->items[i].options.most_workers) next = MIN(next, tend(&workqueue->items[i], now));
    return next;
}

void workqueue_collect(struct workqueue *workqueue) {
    pthread_mutex_lock(&workqueue->lock);
    struct job_list done = workqueue->done;
    workqueue->done = (struct job_list){0};
    pthread_mutex_unlock(&workqueue->lock);
    for (struct job *job; (job = job_list_pop(&done));) {
        workqueue->unfinished--;
        job->finish(job);
        free(job);
    }
}

bool workqueue_is_busy(const struct workqueue *workqueue) { return workqueue->unfinished > 0; }

void workqueue_close(struct workqueue *workqueue) {
    if (!workqueue) return;
    pthread_mutex_lock(&workqueue->lock);
    workqueue->closing = true;
    pthread_mutex_unlock(&workqueue->lock);
    struct queue *end = workqueue->items + workqueue->len;
    for (struct queue *queue = workqueue->items; queue < end; queue++) {
        pthread_cond_broadcast(&queue->has_work);
        for (size_t i = 0; i < queue->worker_count; i++) task_stop(queue->workers[i]);
    }
    for (struct queue *queue = workqueue->items; queue < end; queue++)
        for (size_t i = 0; i < queue->worker_count; i++) task_finish(queue->workers[i]);
    for (struct queue *queue = workqueue->items; queue < end; queue++) {
        for (struct job *job; (job = fair_queue_start(&queue->jobs));) {
            fair_queue_end(&queue->jobs, job);
            error_fill(&job->err, ERROR_STOPPED, "stopped");
            job_list_push(&workqueue->done, job);
        }
        fair_queue_release(&queue->jobs);
        free((void *)queue->workers);
    }
    workqueue_collect(workqueue);
    free(workqueue);
}

struct for_each {
    void (*each)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next, working;
    int finished; /* an event, since a task_wake would use up one that is meant for the caller */
};

static void take_indexes(void *context) {
    struct for_each *loop = context;
    for (size_t index; (index = loop->next++) < loop->count;) loop->each(loop->context, index);
    if (--loop->working == 0) os_event_set(loop->finished);
}

void workqueue_for_each(size_t count, size_t workers, void (*each)(void *context, size_t index), void *context) {
    workers = MIN(MIN(workers, count), (size_t)MAX_LOOP_WORKERS);
    if (workers < 2 || task_stopping()) {
        for (size_t i = 0; i < count; i++) each(context, i);
        return;
    }
    struct for_each loop = {
        .each = each, .context = context, .count = count, .working = workers, .finished = task_event_open()};
    struct task *tasks[MAX_LOOP_WORKERS];
    for (size_t i = 0; i < workers; i++) tasks[i] = task_start(task_name(), take_indexes, &loop);
    task_wait_fd(loop.finished, POLLIN, TIME_NEVER, &(struct error){0});
    for (size_t i = 0; i < workers; i++) task_stop(tasks[i]);
    for (size_t i = 0; i < workers; i++) task_finish(tasks[i]);
    os_event_close(loop.finished);
}
