/* The conditions in an object's status. */
#pragma once
#include "base/arena.h"

struct json;

enum condition_status { CONDITION_ABSENT, CONDITION_TRUE, CONDITION_FALSE, CONDITION_UNKNOWN };

/* Absent text is "" or NULL. */
struct condition {
    const char *type;
    enum condition_status status;
    const char *reason, *message;
    int64_t since; /* lastTransitionTime */
};
static inline bool condition_is(struct condition condition, enum condition_status status, const char *reason) {
    return condition.status == status && text_equal(condition.reason, reason);
}

typedef VEC(struct condition) conditions;

/* The condition of that type in an object's status, borrowing its texts. */
struct condition condition_of(const struct json *object, const char *type);
conditions conditions_decode(struct arena *arena, const struct json *array);
/* Its status is CONDITION_ABSENT if there is none of that type. */
struct condition conditions_get(const conditions *list, const char *type);

/* Adds or replaces one, keeping the list sorted by type. Its `since` becomes that of its namesake in `before` if the
 * status is the same, else `now`. */
void conditions_set(struct arena *arena, conditions *list, struct condition condition, const conditions *before,
                    int64_t now);
/* Ignores order and times. */
bool conditions_equal(const conditions *a, const conditions *b);
/* Appends "conditions":[...], without empty reasons and messages. */
void conditions_write(struct buf *out, const conditions *list);

/* How a status that an engine would write differs from the stored one. */
enum status_change {
    STATUS_SAME,
    STATUS_DRIFTED, /* only figures have moved, so the write can wait */
    STATUS_CHANGED,
};
