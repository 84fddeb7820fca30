#include "kube/record_set.h"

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

/* A large cluster moves megabytes here each second, and musl's memmove takes such near ranges a byte at a time. */
static void shift_in(const struct record **from, const struct record **to, const struct record *carried) {
    for (ptrdiff_t step = from < to ? 1 : -1; from != to; from += step) {
        const struct record *displaced = *from;
        *from = carried;
        carried = displaced;
    }
    *to = carried;
}

const struct record *record_set_put(struct record_set *set, const struct record *record) {
    struct snapshot *all = &set->all;
    size_t at;
    if (locate(all, record->namespace, record->name, &at)) {
        const struct record *displaced = all->items[at];
        all->items[at] = record;
        return displaced;
    }
    if (all->len == set->cap) {
        set->cap = set->cap * 2 + 1;
        all->items = heap_resize((void *)all->items, set->cap * sizeof(void *));
    }
    shift_in(all->items + at, all->items + all->len++, record);
    return NULL;
}

const struct record *record_set_remove(struct record_set *set, const char *namespace, const char *name) {
    struct snapshot *all = &set->all;
    size_t at;
    if (!locate(all, namespace, name, &at)) return NULL;
    const struct record *removed = all->items[at];
    shift_in(all->items + --all->len, all->items + at, NULL);
    return removed;
}
