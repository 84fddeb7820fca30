/* Records in the order of their keys: what a cache holds, and what a snapshot copies. Not thread-safe. */
#pragma once
#include "kube/cache.h"

/* Zero is empty. It holds one reference to each record. They lie in short runs, so that a change moves few of them. */
struct record_set {
    struct snapshot *runs; /* None is empty. */
    size_t run_count;
};

/* Borrows from the set; NULL if there is none. */
const struct record *record_set_find(const struct record_set *set, const char *namespace, const char *name);
/* These hand back the reference to the record that they displace, or NULL. */
const struct record *record_set_put(struct record_set *set, const struct record *record);
const struct record *record_set_remove(struct record_set *set, const char *namespace, const char *name);
/* With references of its own. NULL is every namespace. */
struct snapshot record_set_snapshot(const struct record_set *set, const char *namespace);
/* Turns the set into a snapshot, and leaves it empty. */
struct snapshot record_set_finish(struct record_set *set);
void record_set_release(struct record_set *set);
