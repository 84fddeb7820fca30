#include "vertical/recommender/ledger.h"

struct pod_entry {
    struct usage_state state; /* first, since the map's values are read as states */
    char name[];
};

struct usage_state *container_history_pod(struct container_history *container, const char *pod) {
    struct pod_entry *entry = map_get(&container->pods, pod);
    if (!entry) {
        entry = HEAP_NEW_NAMED(struct pod_entry, name, pod);
        map_put(&container->pods, entry->name, entry);
    }
    return &entry->state;
}

struct pod_test {
    bool (*is_gone)(const char *pod, const void *context); /* NULL: all are */
    const void *context;
};

static bool drop_pod(void *value, void *context) {
    const struct pod_test *test = context;
    struct pod_entry *entry = value;
    if (test->is_gone && !test->is_gone(entry->name, test->context)) return false;
    free(entry);
    return true;
}

void container_history_forget_pods(struct container_history *container,
                                   bool (*is_gone)(const char *pod, const void *context), const void *context) {
    map_drop_if(&container->pods, drop_pod, &(struct pod_test){is_gone, context});
    if (!container->pods.len) map_release(&container->pods);
}

struct container_history *vpa_history_container(struct vpa_history *history, const char *name,
                                                const struct settings *settings, int64_t now) {
    struct container_history **link = &history->containers;
    while (*link && strcmp((*link)->name, name) < 0) link = &(*link)->next;
    if (*link && text_equal((*link)->name, name)) return *link;
    struct container_history *container = HEAP_NEW_NAMED(struct container_history, name, name);
    container->aggregate = aggregate_new(settings);
    container->created_at = now;
    container->next = *link;
    *link = container;
    return container;
}

void container_history_note_sample(struct container_history *container, int64_t now) {
    container->fed_at = now;
    container->unsaved = true;
}

bool container_history_expired(const struct container_history *container, const struct memory_rules *rules,
                               int64_t now) {
    /* Stored history alone keeps answering for a container that is still wanted, such as a monthly job's. */
    if (container->present && !container->fed_at) return false;
    if (!container->present && !aggregate_has_samples(&container->aggregate)) return true;
    return (now - MAX(container->fed_at, container->created_at)) / rules->interval >= rules->interval_count;
}

void vpa_history_drop(struct vpa_history *history, struct container_history *container) {
    struct container_history **link = &history->containers;
    while (*link && *link != container) link = &(*link)->next;
    *link = container->next;
    container_history_forget_pods(container, NULL, NULL);
    aggregate_release(&container->aggregate);
    free(container->checkpoint_name);
    free(container);
}

static void drop_containers(struct vpa_history *history) {
    while (history->containers) vpa_history_drop(history, history->containers);
}

struct vpa_history *vpa_history_new(const char *key) {
    return HEAP_NEW_NAMED(struct vpa_history, key, key);
}

void vpa_history_free(struct vpa_history *history) {
    drop_containers(history);
    free(history->target_name);
    free(history);
}

void vpa_history_absorb(struct vpa_history *into, struct vpa_history *from, const struct settings *settings,
                        int64_t now) {
    for (struct container_history *source = from->containers; source; source = source->next) {
        struct container_history *container = vpa_history_container(into, source->name, settings, now);
        aggregate_merge(&container->aggregate, &source->aggregate);
        MAP_EACH (pod, &source->pods)
            if (!map_get(&container->pods, pod->key))
                *container_history_pod(container, pod->key) = ((struct pod_entry *)pod->value)->state;
    }
    vpa_history_free(from);
}

struct vpa_history *ledger_open(struct ledger *ledger, const char *key, const char *target_name, bool is_blank,
                                int64_t now) {
    struct vpa_history *history = map_get(&ledger->vpas, key);
    if (!history) {
        history = vpa_history_new(key);
        history->started_blank = is_blank;
        map_put(&ledger->vpas, history->key, history);
    }
    if (!history->target_name || !text_equal(history->target_name, target_name)) {
        drop_containers(history);
        free(history->target_name);
        history->target_name = heap_copy(target_name);
        history->sampled = false;
    }
    history->seen_at = now;
    return history;
}

static bool drop_unseen(void *value, void *context) {
    struct vpa_history *history = value;
    if (history->seen_at >= *(int64_t *)context) return false;
    vpa_history_free(history);
    return true;
}

void ledger_forget(struct ledger *ledger, int64_t before) { map_drop_if(&ledger->vpas, drop_unseen, &before); }

void ledger_release(struct ledger *ledger) {
    ledger_forget(ledger, TIME_NEVER);
    map_release(&ledger->vpas);
}
