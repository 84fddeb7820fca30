#include "kube/selector.h"

#include "base/intern.h"
#include "json/json.h"

const char *labels_get(const struct labels *labels, const char *key) {
    for (size_t i = 0; i < labels->len; i++)
        if (strcmp(labels->items[i].key, key) == 0) return labels->items[i].value;
    return NULL;
}

struct labels labels_decode(struct arena *arena, const struct json *map) {
    struct label *items = ARENA_ARRAY(arena, struct label, json_count(map));
    size_t len = 0;
    JSON_EACH (entry, map)
        items[len++] = (struct label){.key = intern_text(arena, entry->key), .value = arena_text(arena, entry->text)};
    return (struct labels){.items = items, .len = len};
}

static bool is_listed(const struct requirement *requirement, const char *value) {
    for (size_t i = 0; value && i < requirement->value_count; i++)
        if (strcmp(requirement->values[i], value) == 0) return true;
    return false;
}

static bool compares(const struct requirement *requirement, const char *value) {
    int64_t actual, bound;
    if (requirement->value_count != 1 || !str_to_int(str_of(value), &actual) ||
        !str_to_int(str_of(requirement->values[0]), &bound))
        return false;
    return requirement->op == SELECT_ABOVE ? actual > bound : actual < bound;
}

bool requirement_matches(const struct requirement *requirement, const char *value) {
    switch (requirement->op) {
    case SELECT_IN: return is_listed(requirement, value);
    case SELECT_NOT_IN: return !is_listed(requirement, value);
    case SELECT_EXISTS: return value != NULL;
    case SELECT_ABSENT: return value == NULL;
    default: return compares(requirement, value);
    }
}

bool selector_matches(const struct selector *selector, const struct labels *labels) {
    VEC_EACH (requirement, selector)
        if (!requirement_matches(requirement, labels_get(labels, requirement->key))) return false;
    return !selector->matches_nothing;
}

static bool decode_expression(struct arena *arena, const struct json *expression, struct requirement *requirement) {
    static const char *const operators[] = {
        [SELECT_IN] = "In",    [SELECT_NOT_IN] = "NotIn", [SELECT_EXISTS] = "Exists", [SELECT_ABSENT] = "DoesNotExist",
        [SELECT_ABOVE] = "Gt", [SELECT_BELOW] = "Lt"};
    const struct json *values = json_get(expression, "values");
    requirement->key = json_copy(arena, expression, "key");
    requirement->values = ARENA_ARRAY(arena, const char *, json_count(values));
    JSON_EACH (value, values) requirement->values[requirement->value_count++] = arena_text(arena, value->text);
    for (size_t op = 0; op < COUNT(operators); op++) {
        if (!text_equal(operators[op], json_text(expression, "operator"))) continue;
        requirement->op = (enum selector_operator)op;
        return true;
    }
    return false;
}

static struct selector decode(struct arena *arena, const struct json *map, const struct json *expressions) {
    struct selector selector = {.items =
                                    ARENA_ARRAY(arena, struct requirement, json_count(map) + json_count(expressions))};
    JSON_EACH (entry, map) {
        const char **value = ARENA_NEW(arena, const char *);
        *value = arena_text(arena, entry->text);
        selector.items[selector.len++] = (struct requirement){
            .key = intern_text(arena, entry->key), .op = SELECT_IN, .values = value, .value_count = 1};
    }
    JSON_EACH (expression, expressions)
        if (!decode_expression(arena, expression, &selector.items[selector.len++])) selector.matches_nothing = true;
    return selector;
}

struct selector selector_decode(struct arena *arena, const struct json *label_selector) {
    if (!label_selector) return (struct selector){.matches_nothing = true};
    return decode(arena, json_get(label_selector, "matchLabels"), json_get(label_selector, "matchExpressions"));
}

struct selector selector_of_map(struct arena *arena, const struct json *map) {
    return decode(arena, map, NULL);
}

struct selector selector_of_expressions(struct arena *arena, const struct json *expressions) {
    return decode(arena, NULL, expressions);
}
