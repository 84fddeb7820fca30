#include "json/splitter.h"

/* Whether the text so far ends in "key": */
static bool follows_key(const struct json_splitter *splitter) {
    struct str text = str_trim(buf_str(&splitter->outer));
    if (!str_strip_suffix(&text, ":")) return false;
    text = str_trim(text);
    return str_strip_suffix(&text, "\"") && str_strip_suffix(&text, splitter->key) && str_strip_suffix(&text, "\"");
}

static bool keep(struct json_splitter *splitter, const char *from, const char *to, struct error *err) {
    struct buf *into = splitter->in_array ? &splitter->item : &splitter->outer;
    buf_add(into, from, (size_t)(to - from));
    return into->len <= JSON_MAX_BYTES ||
           error_set(err, ERROR_INVALID, "a JSON value is larger than the limit of %d MiB", JSON_MAX_BYTES >> 20);
}

static bool end_item(struct json_splitter *splitter, char terminator, struct error *err) {
    bool array_is_empty = terminator == ']' && !splitter->item_due && !str_trim(buf_str(&splitter->item)).len;
    bool ok = true;
    if (!array_is_empty) {
        const struct json *item = json_parse(&splitter->arena, buf_str(&splitter->item), err);
        ok = item && splitter->visit(splitter->context, item, err);
        arena_reset(&splitter->arena);
    }
    buf_truncate(&splitter->item, 0);
    splitter->item_due = splitter->in_array = terminator == ',';
    return ok;
}

/* Returns the place after the string, or `end` if it goes on. */
static const char *skip_string(struct json_splitter *splitter, const char *at, const char *end) {
    bool escaped = splitter->escaped;
    while (at < end) {
        char c = *at++;
        if (c == '"' && !escaped) {
            splitter->in_string = false;
            break;
        }
        escaped = c == '\\' && !escaped;
    }
    splitter->escaped = escaped;
    return at;
}

bool json_splitter_feed(struct json_splitter *splitter, struct str bytes, struct error *err) {
    const char *unkept = bytes.ptr, *at = bytes.ptr, *end = bytes.ptr + bytes.len;
    while (at < end) {
        if (splitter->in_string) {
            at = skip_string(splitter, at, end);
            continue;
        }
        char c = *at;
        bool closes = c == '}' || c == ']';
        if (c == '"') {
            splitter->in_string = true;
        } else if (c == '[' && !splitter->in_array && splitter->depth == splitter->key_depth) {
            if (!keep(splitter, unkept, at, err)) return false;
            splitter->in_array = follows_key(splitter);
            buf_add_char(&splitter->outer, c);
            unkept = at + 1;
        } else if ((c == ',' || closes) && splitter->in_array && splitter->depth == splitter->key_depth + 1) {
            if (!keep(splitter, unkept, at, err) || !end_item(splitter, c, err)) return false;
            unkept = closes ? at : at + 1;
        }
        splitter->depth += (c == '{' || c == '[') - closes;
        if (splitter->depth < 0 || splitter->depth > JSON_MAX_DEPTH)
            return error_set(err, ERROR_INVALID, "malformed JSON: unbalanced, or nested more than %d deep",
                             JSON_MAX_DEPTH);
        at++;
    }
    return keep(splitter, unkept, end, err);
}

const struct json *json_splitter_finish(struct json_splitter *splitter, struct arena *arena, struct error *err) {
    return json_parse(arena, buf_str(&splitter->outer), err);
}

void json_splitter_release(struct json_splitter *splitter) {
    buf_release(&splitter->outer);
    buf_release(&splitter->item);
    arena_release(&splitter->arena);
    *splitter = (struct json_splitter){
        .key = splitter->key, .key_depth = splitter->key_depth, .visit = splitter->visit, .context = splitter->context};
}
