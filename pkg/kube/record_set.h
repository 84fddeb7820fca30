/* Records in the order of their keys: what a cache holds, and what a snapshot copies. Not thread-safe. */
#pragma once
#include "kube/cache.h"

/* Zero is empty. It holds one reference to each record. */
struct record_set {
    struct snapshot all;
    size_t cap;
};

/* These hand back the reference to the record that they displace, or NULL. */
const struct record *record_set_put(struct record_set *set, const struct record *record);
const struct record *record_set_remove(struct record_set *set, const char *namespace, const char *name);
