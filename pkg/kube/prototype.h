/* What sibling records have in common, kept once: the pods of a ReplicaSet differ in little but names and times.
 * A prototype is a record that has only its labels, its owner and what the source's decode_shared fills in. Prototypes
 * are told apart by their content alone, so sharing can never change what a record says. Safe from any thread. */
#pragma once
#include "kube/cache.h"

/* In an arena, and shared with nothing. */
void *prototype_decode(struct arena *arena, const struct cache_source *source, const struct json *object);
/* An equal one that is in use, or else a new one. */
const void *prototype_acquire(const struct cache_source *source, const struct json *object);
/* Ignores NULL. */
void prototype_release(const void *prototype);
