/* Strict JSON parsing into a read-only tree. Every getter takes NULL, which stands for an absent value. */
#pragma once
#include "base/arena.h"
#include "base/error.h"
#include "base/quantity.h"

enum { JSON_MAX_DEPTH = 128, JSON_MAX_BYTES = 32 << 20, JSON_MAX_TOKENS = 2 << 20 };

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    const char *key;         /* as a member of an object, else "" */
    const char *text;        /* a decoded string (\u0000 becomes U+FFFD), or a scalar as written; "" for containers */
    const struct json *next; /* the following element or member */
    uint32_t count;          /* of elements or members */
    enum json_type type : 8;
    unsigned line : 24; /* in a YAML document, else 0 */
};

/* Copies the text, so the tree lives in the arena alone. Returns NULL with ERROR_INVALID. */
const struct json *json_parse(struct arena *arena, struct str text, struct error *err);

/* A member by exact key; the last of duplicates. A null member counts as absent. */
const struct json *json_get(const struct json *object, const char *key);
/* Follows keys separated by dots: json_at(pod, "metadata.name"). Use json_get for keys that contain dots. */
const struct json *json_at(const struct json *object, const char *path);
static inline const struct json *json_first(const struct json *container) {
    return container && container->count ? container + 1 : NULL;
}
static inline size_t json_count(const struct json *container) { return container ? container->count : 0; }
static inline bool json_is(const struct json *value, enum json_type type) { return value && value->type == type; }
/* Visits an array's elements or an object's members. */
#define JSON_EACH(item, container)                                                                                     \
    for (const struct json *(item) = json_first(container); (item); (item) = (item)->next)
/* The first element of an array whose member `key` has this text: a condition by type, a container by name. */
const struct json *json_find(const struct json *array, const char *key, const char *text);
/* Deep comparison that ignores the order of members. */
bool json_equal(const struct json *a, const struct json *b);

/* Typed reads at a path ("" is the value itself). Anything absent or of another type gives the fallback. */
const char *json_text(const struct json *object, const char *path); /* any scalar; "" if absent */
const char *json_copy(struct arena *arena, const struct json *object, const char *path);
/* The same for a word that many objects repeat; see intern.h. */
const char *json_intern(struct arena *arena, const struct json *object, const char *path);
bool json_bool(const struct json *object, const char *path);
int64_t json_int(const struct json *object, const char *path, int64_t fallback);
double json_double(const struct json *object, const char *path, double fallback);
int64_t json_time(const struct json *object, const char *path); /* Unix milliseconds, or 0 */
/* The "cpu" or "memory" of a resource list, or AMOUNT_UNSET. */
int64_t json_amount(const struct json *resource_list, enum resource resource);
