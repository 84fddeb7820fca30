#include "kube/listeners.h"

struct subscription {
    cache_listener *listener;
    void *context;
    struct subscription *next;
};

void listeners_add(struct listeners *listeners, cache_listener *listener, void *context) {
    struct subscription *subscription = HEAP_NEW(struct subscription);
    pthread_mutex_lock(&listeners->lock);
    *subscription = (struct subscription){.listener = listener, .context = context, .next = listeners->first};
    listeners->first = subscription;
    pthread_mutex_unlock(&listeners->lock);
}

void listeners_remove(struct listeners *listeners, const void *context) {
    pthread_mutex_lock(&listeners->lock);
    for (struct subscription **link = &listeners->first; *link;) {
        struct subscription *subscription = *link;
        if (subscription->context != context) {
            link = &subscription->next;
            continue;
        }
        *link = subscription->next;
        free(subscription);
    }
    pthread_mutex_unlock(&listeners->lock);
}

void listeners_release(struct listeners *listeners) {
    for (struct subscription *next; listeners->first; listeners->first = next) {
        next = listeners->first->next;
        free(listeners->first);
    }
}

void listeners_announce(void *context, const void *before, const void *after) {
    struct listeners *listeners = context;
    pthread_mutex_lock(&listeners->lock);
    for (struct subscription *each = listeners->first; each; each = each->next)
        each->listener(each->context, before, after);
    pthread_mutex_unlock(&listeners->lock);
}
