#include "settings/assignments.h"

#include "base/map.h"
#include "json/writer.h"

const char *assignments_get(const assignments *list, const char *name) {
    const char *value = NULL;
    VEC_EACH (entry, list)
        if (text_equal(entry->name, name)) value = entry->value;
    return value;
}

void assignments_put(struct arena *arena, assignments *list, const char *name, const char *value) {
    size_t kept = 0;
    VEC_EACH (entry, list)
        if (!text_equal(entry->name, name)) list->items[kept++] = *entry;
    list->len = kept;
    if (value) *VEC_PUSH(arena, list) = (struct assignment){.name = name, .value = value};
}

assignments assignments_copy(struct arena *arena, const assignments *list) {
    assignments copy = {0};
    VEC_EACH (entry, list)
        *VEC_PUSH(arena, &copy) =
            (struct assignment){.name = arena_text(arena, entry->name), .value = arena_text(arena, entry->value)};
    return copy;
}

assignments assignments_decode(struct arena *arena, const struct json *object) {
    assignments list = {0};
    JSON_EACH (member, object)
        *VEC_PUSH(arena, &list) =
            (struct assignment){.name = arena_text(arena, member->key), .value = arena_text(arena, member->text)};
    return list;
}

void assignments_write(struct buf *out, const char *key, const assignments *list) {
    json_write(out, "%s:{", key);
    VEC_EACH (entry, list) json_write(out, "%s:%s", entry->name, entry->value);
    json_write(out, "}");
}

struct short_text assignments_digest(const assignments *list) {
    uint64_t digest = 0;
    struct buf line = {0};
    VEC_EACH (entry, list) {
        if (assignment_is_comment(entry)) continue;
        buf_truncate(&line, 0);
        json_write(&line, "%s:%s", entry->name, entry->value);
        digest ^= str_hash(buf_str(&line));
    }
    buf_release(&line);
    return short_printf("%016lx", digest);
}
