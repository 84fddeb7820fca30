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
typedef VEC(struct condition) conditions;

/* Of the condition of that type in a status.conditions array. */
enum condition_status condition_status_in(const struct json *array, const char *type);
conditions conditions_decode(struct arena *arena, const struct json *array);
/* NULL if there is none. */
const struct condition *conditions_find(const conditions *list, const char *type);

/* Adds or replaces one, keeping the list sorted by type. Its `since` becomes that of its namesake in `before` if the
 * status is the same, else `now`. */
void conditions_set(struct arena *arena, conditions *list, struct condition condition, const conditions *before,
                    int64_t now);
/* Ignores order and times. */
bool conditions_equal(const conditions *a, const conditions *b);
/* Appends "conditions":[...], without empty reasons and messages. */
void conditions_write(struct buf *out, const conditions *list);
