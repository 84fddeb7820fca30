#include "engine/workqueue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/task.h"
#include "os/os.h"

/* While a queue has a backlog, results are handed over BATCH at a time. */
enum { MAX_WORKERS = 32, BATCH = 32 };

struct job_list {
    struct job *first, *last;
    size_t len;
};

struct queue {
    struct workqueue *workqueue;
    struct queue_options options;
    struct job_list waiting;
    pthread_cond_t has_work;
    struct task *workers[MAX_WORKERS];
    size_t worker_count, running;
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

static void push(struct job_list *list, struct job *job) {
    job->next = NULL;
    *(list->len++ ? &list->last->next : &list->first) = job;
    list->last = job;
}

static struct job *pop(struct job_list *list) {
    if (list->len == 0) return NULL;
    struct job *job = list->first;
    list->first = job->next;
    list->len--;
    return job;
}

static void work(void *context) {
    struct queue *queue = context;
    struct workqueue *workqueue = queue->workqueue;
    pthread_mutex_lock(&workqueue->lock);
    while (!workqueue->closing) {
        struct job *job = pop(&queue->waiting);
        if (!job) {
            pthread_cond_wait(&queue->has_work, &workqueue->lock);
            continue;
        }
        queue->running++;
        pthread_mutex_unlock(&workqueue->lock);
        job->ok = job->run(job, &job->err);
        pthread_mutex_lock(&workqueue->lock);
        queue->running--;
        push(&workqueue->done, job);
        if (queue->waiting.len == 0 || workqueue->done.len == BATCH) task_wake(workqueue->owner);
    }
    pthread_mutex_unlock(&workqueue->lock);
}

struct workqueue *workqueue_open(const struct queue_options *queues, size_t count) {
    struct workqueue *workqueue = heap_alloc(sizeof *workqueue + count * sizeof(struct queue));
    *workqueue = (struct workqueue){.owner = task_current(), .lock = PTHREAD_MUTEX_INITIALIZER, .len = count};
    for (size_t i = 0; i < count; i++)
        workqueue->items[i] =
            (struct queue){.workqueue = workqueue, .options = queues[i], .has_work = PTHREAD_COND_INITIALIZER};
    return workqueue;
}

void workqueue_add(struct workqueue *workqueue, size_t index, struct job *job) {
    struct queue *queue = &workqueue->items[index];
    workqueue->unfinished++;
    pthread_mutex_lock(&workqueue->lock);
    push(&queue->waiting, job);
    bool all_busy = queue->waiting.len + queue->running > queue->worker_count;
    pthread_mutex_unlock(&workqueue->lock);
    pthread_cond_signal(&queue->has_work);
    if (all_busy && queue->worker_count < MIN(queue->options.workers, (size_t)MAX_WORKERS))
        queue->workers[queue->worker_count++] = task_start(queue->options.name, work, queue);
}

void workqueue_collect(struct workqueue *workqueue) {
    pthread_mutex_lock(&workqueue->lock);
    struct job_list done = workqueue->done;
    workqueue->done = (struct job_list){0};
    pthread_mutex_unlock(&workqueue->lock);
    for (struct job *job; (job = pop(&done));) {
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
    for (struct queue *queue = workqueue->items; queue < end; queue++)
        for (struct job *job; (job = pop(&queue->waiting));) {
            error_fill(&job->err, ERROR_STOPPED, "stopped");
            push(&workqueue->done, job);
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
    workers = MIN(MIN(workers, count), (size_t)MAX_WORKERS);
    if (workers < 2 || task_stopping()) {
        for (size_t i = 0; i < count; i++) each(context, i);
        return;
    }
    struct for_each loop = {
        .each = each, .context = context, .count = count, .working = workers, .finished = task_event_open()};
    struct task *tasks[MAX_WORKERS];
    for (size_t i = 0; i < workers; i++) tasks[i] = task_start(task_name(), take_indexes, &loop);
    task_wait_fd(loop.finished, POLLIN, TIME_NEVER, &(struct error){0});
    for (size_t i = 0; i < workers; i++) task_stop(tasks[i]);
    for (size_t i = 0; i < workers; i++) task_finish(tasks[i]);
    os_event_close(loop.finished);
}
