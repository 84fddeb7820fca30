#include "json/merge.h"

#include "json/writer.h"

static void write_merged(struct buf *out, const struct json *base, const struct json *patch) {
    if (!json_is(patch, JSON_OBJECT)) {
        json_write(out, "%p", (const void *)patch);
        return;
    }
    json_write(out, "{");
    JSON_EACH (member, json_is(base, JSON_OBJECT) ? base : NULL) {
        bool patched = false;
        JSON_EACH (change, patch) patched = patched || text_equal(change->key, member->key);
        if (!patched) json_write(out, "%s:%p", member->key, (const void *)member);
    }
    JSON_EACH (change, patch) {
        if (change->type == JSON_NULL) continue;
        json_write(out, "%s:", change->key);
        write_merged(out, json_get(base, change->key), change);
    }
    json_write(out, "}");
}

const struct json *json_merge(struct arena *arena, const struct json *base, const char *patch) {
    struct error impossible;
    struct buf merged = {0};
    write_merged(&merged, base, json_parse(arena, str_of(patch), &impossible));
    const struct json *result = json_parse(arena, buf_str(&merged), &impossible);
    buf_release(&merged);
    return result;
}
