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

/* "" if it is absent. */
const char *annotation_of(const struct json *object, const char *key);
/* The controlling owner's reference, or NULL. */
const struct json *controller_of(const struct json *object);
