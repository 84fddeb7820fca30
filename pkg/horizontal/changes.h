/* Changes for the engine's task from the threads of the caches and the waker. Posting wakes it. */
#pragma once
#include <pthread.h>

#include "kube/record.h"

enum change_kind { CHANGE_OF_POLICY, CHANGE_OF_WORKLOAD, CHANGE_OF_HPA, CHANGE_OF_VPA, CHANGE_OF_POD, CHANGE_OF_ROUTE };

struct horizontal_change {
    enum change_kind kind;
    const struct record *record; /* a version of the object that changed; NULL if any may have */
    const char *policy_key;      /* for CHANGE_OF_ROUTE */
};
struct change_list {
    VEC(struct horizontal_change) changes;
    struct arena arena;
};

struct change_queue {
    struct task *reader;
    pthread_mutex_t lock;
    struct change_list list;
};

struct change_list changes_take(struct change_queue *queue);
void change_list_release(struct change_list *list);

/* Each is a cache_listener that passes on only what matters to a policy. The context is the queue. */
void changes_policy_changed(void *context, const void *before, const void *after);
void changes_workload_changed(void *context, const void *before, const void *after);
void changes_hpa_changed(void *context, const void *before, const void *after);
void changes_vpa_changed(void *context, const void *before, const void *after);
void changes_pod_changed(void *context, const void *before, const void *after);
/* A waker_callback. */
void changes_wake(void *context, const char *policy_key);
