/* What we keep of any object's metadata. It is the first member, `meta`, of each compact record. */
#pragma once
#include "kube/selector.h"

/* Absent text is "". */
struct owner {
    const char *api_version, *kind, *name, *uid;
};

struct record {
    const char *key; /* "namespace/name"; "/name" for an object without a namespace */
    const char *namespace, *name, *uid;
    const char *version; /* the resourceVersion */
    struct labels labels;
    struct owner owner; /* the controlling one */
    int64_t generation, created;
    int64_t deleted; /* the deletionTimestamp, or 0 */
};

/* A cache's records at one moment, sorted by key. */
struct snapshot {
    const struct record **items;
    size_t len;
};

void record_decode(struct arena *arena, const struct json *object, struct record *record);
/* Its two halves: the labels and the owner, and all the rest. */
void record_decode_kinship(struct arena *arena, const struct json *object, struct record *record);
void record_decode_identity(struct arena *arena, const struct json *object, struct record *record);

/* "" if it is absent. */
const char *annotation_of(const struct json *object, const char *key);
/* The controlling owner's reference, or NULL. */
const struct json *controller_of(const struct json *object);
/* These borrow from the snapshot, and need no release. */
struct snapshot snapshot_namespace(const struct snapshot *snapshot, const char *namespace);
const void *snapshot_find(const struct snapshot *snapshot, const char *namespace, const char *name);

/* SNAPSHOT_EACH(struct pod, pod, &pods) { ... }; break and continue work. */
#define SNAPSHOT_EACH(type, item, snapshot)                                                                            \
    for (const type *(item), *const *item##_at = (const type *const *)(snapshot)->items;                               \
         item##_at && item##_at < (const type *const *)(snapshot)->items + (snapshot)->len && ((item) = *item##_at);   \
         item##_at++)
