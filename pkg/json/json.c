#include "json/json.h"

#include "base/intern.h"
#include "base/timestamp.h"

static const struct json *member(const struct json *object, struct str key) {
    const struct json *found = NULL;
    if (!json_is(object, JSON_OBJECT)) return NULL;
    char initial = key.len ? key.ptr[0] : (char)0;
    JSON_EACH (item, object)
        if (item->key[0] == initial && strncmp(item->key, key.ptr, key.len) == 0 && !item->key[key.len]) found = item;
    return json_is(found, JSON_NULL) ? NULL : found;
}

const struct json *json_get(const struct json *object, const char *key) { return member(object, str_of(key)); }

const struct json *json_at(const struct json *object, const char *path) {
    while (object && *path) {
        const char *end = path;
        while (*end && *end != '.') end++;
        object = member(object, (struct str){path, (size_t)(end - path)});
        path = *end ? end + 1 : end;
    }
    return json_is(object, JSON_NULL) ? NULL : object;
}

const struct json *json_find(const struct json *array, const char *key, const char *text) {
    JSON_EACH (item, array)
        if (text_equal(json_text(item, key), text)) return item;
    return NULL;
}

static bool numbers_equal(const struct json *a, const struct json *b) {
    int64_t whole_a, whole_b;
    if (str_to_int(str_of(a->text), &whole_a) && str_to_int(str_of(b->text), &whole_b)) return whole_a == whole_b;
    return json_double(a, "", 0) == json_double(b, "", 0);
}

bool json_equal(const struct json *a, const struct json *b) {
    a = json_at(a, "");
    b = json_at(b, "");
    if (!a || !b) return a == b;
    if (a->type != b->type || a->count != b->count) return false;
    if (a->type == JSON_NUMBER) return numbers_equal(a, b);
    /* A null member reads as absent, so looking from one side alone could miss a member of the other. */
    JSON_EACH (item, b)
        if (b->type == JSON_OBJECT && item->type != JSON_NULL && !json_get(a, item->key)) return false;
    const struct json *element = json_first(b);
    JSON_EACH (item, a) {
        if (!json_equal(item, a->type == JSON_OBJECT ? json_get(b, item->key) : element)) return false;
        element = element ? element->next : NULL;
    }
    return text_equal(a->text, b->text);
}

const char *json_text(const struct json *object, const char *path) {
    const struct json *value = json_at(object, path);
    return value ? value->text : "";
}

const char *json_copy(struct arena *arena, const struct json *object, const char *path) {
    return arena_text(arena, json_text(object, path));
}

const char *json_intern(struct arena *arena, const struct json *object, const char *path) {
    return intern_text(arena, json_text(object, path));
}

bool json_bool(const struct json *object, const char *path) {
    const struct json *value = json_at(object, path);
    return json_is(value, JSON_BOOL) && value->text[0] == 't';
}

int64_t json_int(const struct json *object, const char *path, int64_t fallback) {
    const struct json *value = json_at(object, path);
    if (json_is(value, JSON_NUMBER)) str_to_int(str_of(value->text), &fallback);
    return fallback;
}

double json_double(const struct json *object, const char *path, double fallback) {
    const struct json *value = json_at(object, path);
    if (json_is(value, JSON_NUMBER)) str_to_double(str_of(value->text), &fallback);
    return fallback;
}

int64_t json_time(const struct json *object, const char *path) {
    int64_t unix_ms = 0;
    timestamp_parse(str_of(json_text(object, path)), &unix_ms);
    return unix_ms;
}

int64_t json_amount(const struct json *resource_list, enum resource resource) {
    int64_t amount = AMOUNT_UNSET;
    amount_parse(resource, str_of(json_text(resource_list, resource_name(resource))), &amount);
    return amount;
}
