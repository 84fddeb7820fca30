#include "kube/record_set.h"

enum { LONGEST_RUN = 256 };

/* strcmp of the key against "namespace/name". With no name, every key in the namespace is equal. */
static int compare_key(const char *key, struct str namespace, const char *name) {
    int order = strncmp(key, namespace.ptr, namespace.len);
    if (!order) order = (unsigned char)key[namespace.len] - '/';
    return order || !name ? order : strcmp(key + namespace.len + 1, name);
}

/* How many keys compare below `limit`: 0 finds the first match, and 1 the place after the last. */
static size_t count_below(const struct snapshot *snapshot, const char *namespace, const char *name, int limit) {
    struct str prefix = str_of(namespace);
    size_t low = 0, high = snapshot->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_key(snapshot->items[middle]->key, prefix, name) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives the place where the record is, or would be. */
static bool locate(const struct snapshot *snapshot, const char *namespace, const char *name, size_t *at) {
    *at = count_below(snapshot, namespace, name, 0);
    return *at < snapshot->len && compare_key(snapshot->items[*at]->key, str_of(namespace), name) == 0;
}

const void *snapshot_find(const struct snapshot *snapshot, const char *namespace, const char *name) {
    size_t at;
    return locate(snapshot, namespace, text_or(name, ""), &at) ? snapshot->items[at] : NULL;
}

struct snapshot snapshot_namespace(const struct snapshot *snapshot, const char *namespace) {
    if (!namespace || !snapshot->len) return *snapshot;
    size_t first = count_below(snapshot, namespace, NULL, 0);
    return (struct snapshot){.items = snapshot->items + first,
                             .len = count_below(snapshot, namespace, NULL, 1) - first};
}

struct snapshot snapshot_copy(const struct snapshot *snapshot) {
    if (snapshot->len == 0) return (struct snapshot){0};
    const struct record **items = (const struct record **)heap_alloc(sizeof(struct record *) * snapshot->len);
    for (size_t i = 0; i < snapshot->len; i++) items[i] = record_retain(snapshot->items[i]);
    return (struct snapshot){.items = items, .len = snapshot->len};
}

void snapshot_release(struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++) record_release(snapshot->items[i]);
    free((void *)snapshot->items);
    *snapshot = (struct snapshot){0};
}

/* The first run that reaches as far as the key, or else the last. The set must have one. */
static struct snapshot *run_for(const struct record_set *set, const char *namespace, const char *name) {
    struct str prefix = str_of(namespace);
    struct snapshot *low = set->runs, *high = low + set->run_count - 1;
    while (low < high) {
        struct snapshot *middle = low + (high - low) / 2;
        if (compare_key(middle->items[middle->len - 1]->key, prefix, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void resize_run(struct snapshot *run, size_t len) {
    run->items = (const struct record **)heap_resize((void *)run->items, len * sizeof(void *));
    run->len = len;
}

/* Makes an empty run at that index. */
static struct snapshot *insert_run(struct record_set *set, size_t index) {
    set->runs = heap_resize(set->runs, ++set->run_count * sizeof *set->runs);
    struct snapshot *run = set->runs + index;
    memmove(run + 1, run, (set->run_count - index - 1) * sizeof *run);
    *run = (struct snapshot){0};
    return run;
}

static void halve_run(struct record_set *set, size_t index) {
    struct snapshot *second = insert_run(set, index + 1), *first = second - 1;
    resize_run(second, first->len / 2);
    memcpy((void *)second->items, (void *)(first->items + first->len - second->len), second->len * sizeof(void *));
    resize_run(first, first->len - second->len);
}

const struct record *record_set_find(const struct record_set *set, const char *namespace, const char *name) {
    return set->run_count ? snapshot_find(run_for(set, namespace, name), namespace, name) : NULL;
}

const struct record *record_set_put(struct record_set *set, const struct record *record) {
    struct snapshot *run = set->run_count ? run_for(set, record->namespace, record->name) : insert_run(set, 0);
    size_t at;
    if (locate(run, record->namespace, record->name, &at)) {
        const struct record *displaced = run->items[at];
        run->items[at] = record;
        return displaced;
    }
    resize_run(run, run->len + 1);
    memmove((void *)(run->items + at + 1), (void *)(run->items + at), (run->len - at - 1) * sizeof(void *));
    run->items[at] = record;
    if (run->len > LONGEST_RUN) halve_run(set, (size_t)(run - set->runs));
    return NULL;
}

const struct record *record_set_remove(struct record_set *set, const char *namespace, const char *name) {
    struct snapshot *run = set->run_count ? run_for(set, namespace, name) : NULL;
    size_t at;
    if (!run || !locate(run, namespace, name, &at)) return NULL;
    const struct record *removed = run->items[at];
    memmove((void *)(run->items + at), (void *)(run->items + at + 1), (run->len - at - 1) * sizeof(void *));
    resize_run(run, run->len - 1);
    if (run->len) return removed;
    free((void *)run->items);
    memmove(run, run + 1, (size_t)(set->runs + --set->run_count - run) * sizeof *run);
    return removed;
}

struct snapshot record_set_snapshot(const struct record_set *set, const char *namespace) {
    struct snapshot copy = {0};
    if (!set->run_count) return copy;
    const struct snapshot *first = namespace ? run_for(set, namespace, NULL) : set->runs, *end = first;
    size_t count = 0;
    for (size_t len; end < set->runs + set->run_count && (len = snapshot_namespace(end, namespace).len); end++)
        count += len;
    if (!count) return copy;
    copy.items = (const struct record **)heap_resize(NULL, count * sizeof(void *));
    for (const struct snapshot *run = first; run < end; run++) {
        struct snapshot part = snapshot_namespace(run, namespace);
        for (size_t i = 0; i < part.len; i++) copy.items[copy.len++] = record_retain(part.items[i]);
    }
    return copy;
}

struct snapshot record_set_finish(struct record_set *set) {
    struct snapshot all = record_set_snapshot(set, NULL);
    record_set_release(set);
    return all;
}

void record_set_release(struct record_set *set) {
    for (size_t i = 0; i < set->run_count; i++) snapshot_release(&set->runs[i]);
    free(set->runs);
    *set = (struct record_set){0};
}
