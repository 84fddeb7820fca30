#include "kube/condition.h"

#include "base/timestamp.h"
#include "json/writer.h"

static enum condition_status status_of(const struct json *condition) {
    if (!condition) return CONDITION_ABSENT;
    const char *status = json_text(condition, "status");
    if (text_equal(status, "True")) return CONDITION_TRUE;
    return text_equal(status, "False") ? CONDITION_FALSE : CONDITION_UNKNOWN;
}

struct condition condition_of(const struct json *object, const char *type) {
    const struct json *entry = json_find(json_at(object, "status.conditions"), "type", type);
    return (struct condition){.type = type,
                              .status = status_of(entry),
                              .reason = json_text(entry, "reason"),
                              .message = json_text(entry, "message"),
                              .since = json_time(entry, "lastTransitionTime")};
}

conditions conditions_decode(struct arena *arena, const struct json *array) {
    conditions list = {.items = ARENA_ARRAY(arena, struct condition, json_count(array)), .cap = json_count(array)};
    JSON_EACH (entry, array)
        list.items[list.len++] = (struct condition){.type = json_intern(arena, entry, "type"),
                                                    .status = status_of(entry),
                                                    .reason = json_intern(arena, entry, "reason"),
                                                    .message = json_copy(arena, entry, "message"),
                                                    .since = json_time(entry, "lastTransitionTime")};
    return list;
}

static struct condition *find(const conditions *list, const char *type) {
    VEC_EACH (condition, list)
        if (text_equal(condition->type, type)) return condition;
    return NULL;
}

struct condition conditions_get(const conditions *list, const char *type) {
    const struct condition *found = find(list, type);
    return found ? *found : (struct condition){.type = type, .reason = "", .message = ""};
}

static int by_type(const void *a, const void *b) {
    return strcmp(((const struct condition *)a)->type, ((const struct condition *)b)->type);
}

void conditions_set(struct arena *arena, conditions *list, struct condition condition, const conditions *before,
                    int64_t now) {
    const struct condition *earlier = find(before, condition.type);
    condition.since = earlier && earlier->status == condition.status && earlier->since ? earlier->since : now;
    struct condition *slot = find(list, condition.type);
    if (!slot) slot = VEC_PUSH(arena, list);
    *slot = condition;
    VEC_SORT(list, by_type);
}

bool conditions_equal(const conditions *a, const conditions *b) {
    VEC_EACH (mine, a) {
        const struct condition *theirs = find(b, mine->type);
        if (!theirs || mine->status != theirs->status || !text_equal(mine->reason, theirs->reason) ||
            !text_equal(mine->message, theirs->message))
            return false;
    }
    return a->len == b->len;
}

void conditions_write(struct buf *out, const conditions *list) {
    static const char *const statuses[] = {[CONDITION_ABSENT] = "Unknown",
                                           [CONDITION_TRUE] = "True",
                                           [CONDITION_FALSE] = "False",
                                           [CONDITION_UNKNOWN] = "Unknown"};
    json_write(out, "'conditions':[");
    VEC_EACH (condition, list) {
        json_write(out, "{'type':%s,'status':%s,'lastTransitionTime':%s", condition->type, statuses[condition->status],
                   timestamp_text(condition->since).text);
        json_write_nonempty(out, "reason", condition->reason);
        json_write_nonempty(out, "message", condition->message);
        json_write(out, "}");
    }
    json_write(out, "]");
}
