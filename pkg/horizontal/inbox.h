/* News for the engine's task from the threads of the caches and the waker. Posting wakes it. */
#pragma once
#include <pthread.h>

#include "kube/record.h"

enum news_kind { NEWS_POLICY, NEWS_WORKLOAD, NEWS_HPA, NEWS_POD, NEWS_WAKE };

struct news {
    enum news_kind kind;
    const struct record *record; /* a version of the object that changed; NULL if any may have */
    char *policy_key;            /* for NEWS_WAKE */
};
struct news_list {
    struct news *items;
    size_t len, cap;
};

struct inbox {
    struct task *reader;
    pthread_mutex_t lock;
    struct news_list news;
};

/* For the calling task. */
void inbox_init(struct inbox *inbox);
void inbox_release(struct inbox *inbox);
struct news_list inbox_take(struct inbox *inbox);
void news_release(struct news_list *news);

/* Each is a cache_listener that passes on only what matters to a policy. The context is the inbox. */
void inbox_policy_changed(void *context, const void *before, const void *after);
void inbox_workload_changed(void *context, const void *before, const void *after);
void inbox_hpa_changed(void *context, const void *before, const void *after);
void inbox_pod_changed(void *context, const void *before, const void *after);
/* A waker_callback. */
void inbox_wake(void *context, const char *policy_key);
