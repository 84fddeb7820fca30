#include "engine/published_advice.h"

#include <pthread.h>

#include "base/intern.h"
#include "base/task.h"

struct published_advice {
    _Atomic int holders;
    struct arena arena;
    struct map by_uid; /* A VPA that is made again under its old name may have another target. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct published_advice *latest;
static struct task *reader;

struct published_advice *published_advice_begin(void) {
    struct published_advice *edition = HEAP_NEW(struct published_advice);
    edition->holders = 1;
    return edition;
}

void published_advice_add(struct published_advice *edition, const struct vpa *vpa, struct container_advice advice) {
    struct container_advice *kept = ARENA_NEW(&edition->arena, struct container_advice);
    *kept = advice;
    kept->recommendation.container = intern_text(&edition->arena, advice.recommendation.container);
    struct container_advice *first = map_get(&edition->by_uid, vpa->meta.uid);
    kept->next = first ? first->next : NULL;
    if (first)
        first->next = kept;
    else
        map_put(&edition->by_uid, arena_text(&edition->arena, vpa->meta.uid), kept);
}

void published_advice_commit(struct published_advice *edition) {
    pthread_mutex_lock(&lock);
    struct published_advice *former = latest;
    latest = edition;
    if (reader) task_wake(reader);
    pthread_mutex_unlock(&lock);
    published_advice_release(former);
}

void published_advice_withdraw(void) { published_advice_commit(NULL); }

void published_advice_notify(struct task *task) {
    pthread_mutex_lock(&lock);
    reader = task;
    pthread_mutex_unlock(&lock);
}

struct published_advice *published_advice_acquire(void) {
    pthread_mutex_lock(&lock);
    struct published_advice *edition = latest;
    if (edition) edition->holders++;
    pthread_mutex_unlock(&lock);
    return edition;
}

void published_advice_release(struct published_advice *edition) {
    if (!edition || --edition->holders) return;
    map_release(&edition->by_uid);
    arena_release(&edition->arena);
    free(edition);
}

const struct container_advice *published_advice_find(const struct published_advice *edition, const struct vpa *vpa) {
    return edition ? map_get(&edition->by_uid, vpa->meta.uid) : NULL;
}
