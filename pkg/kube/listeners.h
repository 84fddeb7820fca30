/* Those who are told of changes to records. Safe from any thread. */
#pragma once
#include <pthread.h>

#include "kube/cache.h"

/* Start it as LISTENERS_INIT. */
struct listeners {
    pthread_mutex_t lock;
    struct subscription *first;
};
#define LISTENERS_INIT                                                                                                 \
    { .lock = PTHREAD_MUTEX_INITIALIZER }

void listeners_add(struct listeners *listeners, cache_listener *listener, void *context);
void listeners_remove(struct listeners *listeners, const void *context);
void listeners_release(struct listeners *listeners);
/* A cache_listener itself, whose context is a struct listeners. */
void listeners_announce(void *context, const void *before, const void *after);
