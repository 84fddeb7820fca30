/* The only file that sees jsmn: it turns the tokens of checked text into a tree. */
#ifndef JSMN_PARENT_LINKS
#define JSMN_PARENT_LINKS /* without it jsmn is quadratic */
#endif
#define JSMN_STATIC
#include <jsmn.h>

#include "base/utf8.h"
#include "json/grammar.h"
#include "json/json.h"

struct builder {
    char *text;
    const jsmntok_t *token;
    struct json *node;
    bool has_escapes;
};

/* An escape is never shorter than what it stands for, so this works in place. */
static void unescape(char *text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *to = strchr(text, '\\');
    if (!to) return;
    for (const char *from = to; *from;) {
        uint32_t code_point;
        if (*from != '\\') {
            *to++ = *from++;
        } else if (from[1] == 'u') {
            from += json_unicode_escape(from, &code_point);
            to += utf8_encode(code_point ? code_point : 0xFFFD, to);
        } else {
            *to++ = meanings[strchr(letters, from[1]) - letters];
            from += 2;
        }
    }
    *to = 0;
}

static const char *take_text(struct builder *builder) {
    const jsmntok_t *token = builder->token++;
    builder->text[token->end] = 0;
    if (builder->has_escapes) unescape(builder->text + token->start);
    return builder->text + token->start;
}

static enum json_type primitive_type(char initial) {
    return initial == 'n' ? JSON_NULL : initial == 't' || initial == 'f' ? JSON_BOOL : JSON_NUMBER;
}

/* Nodes lie in document order, so a container's first child is the node after it. */
static struct json *build(struct builder *builder, const char *key) {
    const jsmntok_t *token = builder->token;
    struct json *node = builder->node++;
    node->key = key;
    if (token->type == JSMN_STRING || token->type == JSMN_PRIMITIVE) {
        node->text = take_text(builder);
        node->type = token->type == JSMN_STRING ? JSON_STRING : primitive_type(node->text[0]);
        return node;
    }
    builder->token++;
    node->text = "";
    node->type = token->type == JSMN_OBJECT ? JSON_OBJECT : JSON_ARRAY;
    node->count = (uint32_t)token->size;
    struct json *previous = NULL;
    for (int i = 0; i < token->size; i++) {
        struct json *child = build(builder, token->type == JSMN_OBJECT ? take_text(builder) : "");
        if (previous) previous->next = child;
        previous = child;
    }
    return node;
}

const struct json *json_parse(struct arena *arena, struct str text, struct error *err) {
    if (text.len > JSON_MAX_BYTES) {
        error_set(err, ERROR_INVALID, "a JSON value is larger than the limit of %d MiB", JSON_MAX_BYTES >> 20);
        return NULL;
    }
    char *copy = arena_str(arena, text);
    size_t token_count, key_count;
    if (!json_check((struct str){copy, text.len}, &token_count, &key_count, err)) return NULL;
    jsmntok_t *tokens = ARENA_ARRAY(arena, jsmntok_t, token_count);
    jsmn_parser parser;
    jsmn_init(&parser);
    if (jsmn_parse(&parser, copy, text.len, tokens, (unsigned)token_count) != (int)token_count) {
        error_set(err, ERROR_INVALID, "malformed JSON");
        return NULL;
    }
    struct builder builder = {.text = copy,
                              .token = tokens,
                              .node = ARENA_ARRAY(arena, struct json, token_count - key_count),
                              .has_escapes = memchr(copy, '\\', text.len) != NULL};
    return build(&builder, "");
}
