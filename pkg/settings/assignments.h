/* Settings as text: the flags of a command line, or the data of a ConfigMap. */
#pragma once
#include "base/arena.h"

struct json;

struct assignment {
    const char *name, *value;
};
typedef VEC(struct assignment) assignments;

static inline bool assignment_is_comment(const struct assignment *assignment) { return assignment->name[0] == '_'; }

/* The last value of that name, or NULL. */
const char *assignments_get(const assignments *list, const char *name);
/* Sets a value, or removes the name if the value is NULL. The texts are borrowed. */
void assignments_put(struct arena *arena, assignments *list, const char *name, const char *value);
/* These copy the texts. */
assignments assignments_copy(struct arena *arena, const assignments *list);
assignments assignments_decode(struct arena *arena, const struct json *object);
/* Appends "key":{...} to an open JSON object. */
void assignments_write(struct buf *out, const char *key, const assignments *list);
/* Tells contents apart, whatever their order or comments. */
struct short_text assignments_digest(const assignments *list);
