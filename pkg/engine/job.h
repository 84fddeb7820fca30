/* A blocking call for a workqueue, and lists of them. */
#pragma once
#include "base/error.h"

/* The first member of a larger struct on the heap. */
struct job {
    bool (*run)(struct job *job, struct error *err); /* on a worker: it touches nothing but the job */
    void (*finish)(struct job *job);                 /* on the task that opened the workqueue; then the job is freed */
    const char *tenant;                              /* whose share of the workers it takes: a namespace, or NULL */
    bool is_suspect;                                 /* its like has hung before */
    bool ok;
    struct error err;
    struct job *next;
    struct job_lane *lane;
};

struct job_list {
    struct job *first, *last;
    size_t len;
};

static inline void job_list_push(struct job_list *list, struct job *job) {
    job->next = NULL;
    *(list->len++ ? &list->last->next : &list->first) = job;
    list->last = job;
}

/* NULL if it is empty. */
static inline struct job *job_list_pop(struct job_list *list) {
    if (list->len == 0) return NULL;
    struct job *job = list->first;
    list->first = job->next;
    list->len--;
    return job;
}
