/* Label sets and selectors. Matching is pure; what is decoded lives in the arena. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

struct json;

struct label {
    const char *key, *value;
};
struct labels {
    const struct label *items;
    size_t len;
};
/* NULL if the key is absent. */
const char *labels_get(const struct labels *labels, const char *key);
struct labels labels_decode(struct arena *arena, const struct json *map);

enum selector_operator { SELECT_IN, SELECT_NOT_IN, SELECT_EXISTS, SELECT_ABSENT, SELECT_ABOVE, SELECT_BELOW };
struct requirement {
    const char *key;
    enum selector_operator op;
    const char **values;
    size_t value_count;
};

/* Zero matches everything. */
struct selector {
    struct requirement *items;
    size_t len;
    bool matches_nothing;
};

/* Whether it asks for one label with one value, which an index can look up. */
static inline bool requirement_is_exact(const struct requirement *requirement) {
    return requirement->op == SELECT_IN && requirement->value_count == 1;
}
/* `value` is NULL for an absent label. */
bool requirement_matches(const struct requirement *requirement, const char *value);
bool selector_matches(const struct selector *selector, const struct labels *labels);

/* A LabelSelector, or a node selector term's matchExpressions. An absent one, or one with an unknown operator, matches
 * nothing. */
struct selector selector_decode(struct arena *arena, const struct json *label_selector);
/* From a plain map, as a Service's selector or a nodeSelector. An absent map matches everything. */
struct selector selector_of_map(struct arena *arena, const struct json *map);
/* From a bare array of {key, operator, values}, such as matchFields. */
struct selector selector_of_expressions(struct arena *arena, const struct json *expressions);

enum { SELECTOR_MAX_BYTES = 64 << 10 };
/* The text form: "a=b,c!=d,e in (f,g),h,!i,j>1". Fails with ERROR_INVALID. */
bool selector_parse(struct arena *arena, struct str text, struct selector *selector, struct error *err);
const char *selector_text(struct arena *arena, const struct selector *selector);
