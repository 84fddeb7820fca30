#include "vertical/recommender/history_store.h"

#include <stdlib.h>

struct vpa_history *history_store_open(struct history_store *store, const char *key, bool is_blank, int64_t now) {
    struct vpa_history *history = map_get(&store->vpas, key);
    if (!history) {
        history = HEAP_NEW_NAMED(struct vpa_history, key, key);
        history->started_blank = is_blank;
        map_put(&store->vpas, history->key, history);
    }
    history->seen_at = now;
    return history;
}

static void release_target(struct target_history *history) {
    history_release(&history->usage);
    free(history->target);
    history->target = NULL;
}

static bool drop_unseen(void *value, void *context) {
    struct vpa_history *history = value;
    if (history->seen_at >= *(int64_t *)context) return false;
    release_target(&history->current);
    release_target(&history->previous);
    free(history);
    return true;
}

void history_store_forget(struct history_store *store, int64_t before) {
    map_drop_if(&store->vpas, drop_unseen, &before);
}

void history_store_release(struct history_store *store) {
    history_store_forget(store, TIME_NEVER);
    map_release(&store->vpas);
}

bool vpa_history_retarget(struct vpa_history *history, const char *target) {
    if (!history->current.target) history->current.target = heap_copy(target);
    if (text_equal(history->current.target, target)) return false;
    struct target_history left = history->current;
    bool is_new = !text_equal(history->previous.target, target);
    if (is_new) {
        release_target(&history->previous);
        history->previous.target = heap_copy(target);
    }
    history->current = history->previous;
    history->previous = left;
    history->sampled = false;
    /* The checkpoints may hold the other target's usage by now. */
    HISTORY_EACH (container, &history->current.usage) {
        container->unsaved = true;
        container->checkpoint.due_at = history->seen_at;
    }
    return is_new;
}

bool container_history_expired(const struct container_history *container, const struct memory_rules *rules,
                               int64_t now) {
    /* A monthly job needs its last run most when it starts again. */
    if (container->present) return false;
    if (!history_has_samples(container)) return true;
    return (now - MAX(container->fed_at, container->created_at)) / rules->interval >= rules->interval_count;
}
