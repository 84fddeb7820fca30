/* Built on libyaml's events rather than its loader, so that the limits apply before the memory is spent. */
#include "json/yaml.h"

#include <yaml.h>

#include "base/map.h"
#include "json/grammar.h"

#define NO_BREAK_SPACE "\xC2\xA0"

struct member {
    const char *key;
    const struct yaml_value *value;
};

/* Aliases share nodes, so these form a graph until it is laid out as a tree. */
struct yaml_value {
    struct json value;
    VEC(struct member) members;
    size_t size; /* values, with aliases expanded */
    int height;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct str text;
    struct arena *arena, scratch;
    struct map anchors;
    size_t values;
    struct error *err;
};

static struct yaml_value *fail(struct reader *reader, const char *problem) {
    error_set(reader->err, ERROR_INVALID, "line %zu: %s", reader->event.start_mark.line + 1, problem);
    return NULL;
}

static bool advance(struct reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) return true;
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < MIN(parser->problem_offset, reader->text.len); i++) line += reader->text.ptr[i] == '\n';
    error_set(reader->err, ERROR_INVALID, "line %zu: %s", line, text_or(parser->problem, "malformed YAML"));
    char culprit = parser->buffer.pointer < parser->buffer.last ? (char)*parser->buffer.pointer : (char)0;
    if (parser->error == YAML_SCANNER_ERROR && culprit == '\t')
        return error_hint(reader->err, "indent with spaces, not tabs");
    if (parser->error == YAML_SCANNER_ERROR && culprit == '`') return error_hint(reader->err, "remove the backticks");
    if (!parser->context) return false;
    return error_set(reader->err, ERROR_INVALID, "%s (%s on line %zu)", reader->err->message, parser->context,
                     parser->context_mark.line + 1);
}

static bool is_number(const char *text) {
    size_t tokens, keys;
    struct error ignored;
    return strspn(text, "-0123456789") && json_check(str_of(text), &tokens, &keys, &ignored);
}

static void read_scalar(struct reader *reader, struct json *value) {
    const char *text = (const char *)reader->event.data.scalar.value;
    bool bare = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                !text_equal((const char *)reader->event.data.scalar.tag, YAML_STR_TAG);
    if (bare && (!*text || list_contains("~,null,Null,NULL", text))) {
        value->type = JSON_NULL, value->text = "null";
    } else if (bare && list_contains("true,True,TRUE,yes,Yes,YES,on,On,ON", text)) {
        value->type = JSON_BOOL, value->text = "true";
    } else if (bare && list_contains("false,False,FALSE,no,No,NO,off,Off,OFF", text)) {
        value->type = JSON_BOOL, value->text = "false";
    } else {
        value->type = bare && is_number(text) ? JSON_NUMBER : JSON_STRING;
        value->text = arena_text(reader->arena, text);
    }
}

static struct yaml_value *read_node(struct reader *reader, int depth);

static void add_member(struct reader *reader, struct yaml_value *container, const char *key,
                       const struct yaml_value *value) {
    *VEC_PUSH(&reader->scratch, &container->members) = (struct member){.key = key, .value = value};
    container->size += value->size;
    container->height = MAX(container->height, value->height + 1);
}

static bool read_sequence(struct reader *reader, struct yaml_value *sequence, int depth) {
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) return true;
        const struct yaml_value *element = read_node(reader, depth + 1);
        if (!element) break;
        add_member(reader, sequence, "", element);
    }
    return false;
}

/* Adds the members whose keys are still free. */
static bool merge(struct reader *reader, struct yaml_value *mapping, const struct yaml_value *source,
                  struct map *taken) {
    if (source->value.type != JSON_OBJECT) return fail(reader, "<< must be given a mapping or a list of them") != NULL;
    VEC_EACH (member, &source->members)
        if (!map_put(taken, member->key, mapping)) add_member(reader, mapping, member->key, member->value);
    return true;
}

/* Keeps the last member with each key, then adds the members of each << merge whose keys are still free. */
static bool settle_mapping(struct reader *reader, struct yaml_value *mapping, const struct yaml_value *written,
                           const struct yaml_value *merged) {
    struct map taken = {0};
    bool ok = true;
    VEC_EACH (member, &written->members) map_put(&taken, member->key, member);
    VEC_EACH (member, &written->members)
        if (map_get(&taken, member->key) == member) add_member(reader, mapping, member->key, member->value);
    VEC_EACH (member, &merged->members) {
        if (member->value->value.type != JSON_ARRAY)
            ok = ok && merge(reader, mapping, member->value, &taken);
        else
            VEC_EACH (source, &member->value->members) ok = ok && merge(reader, mapping, source->value, &taken);
    }
    map_release(&taken);
    return ok;
}

static bool read_mapping(struct reader *reader, struct yaml_value *mapping, int depth) {
    const yaml_event_t *event = &reader->event;
    struct yaml_value written = {0}, merged = {0};
    while (advance(reader)) {
        if (event->type == YAML_MAPPING_END_EVENT) return settle_mapping(reader, mapping, &written, &merged);
        bool unquoted = event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        const struct yaml_value *key = read_node(reader, depth + 1);
        if (key && key->value.type >= JSON_ARRAY) key = fail(reader, "a key is a list or a mapping instead of text");
        const struct yaml_value *value = key && advance(reader) ? read_node(reader, depth + 1) : NULL;
        if (!value) break;
        add_member(reader, unquoted && text_equal(key->value.text, "<<") ? &merged : &written, key->value.text, value);
    }
    return false;
}

static bool within_limits(struct reader *reader, size_t values, int depth) {
    reader->values += values;
    if (reader->values > YAML_MAX_VALUES) return fail(reader, "the document has more than 500,000 values") != NULL;
    return depth <= YAML_MAX_DEPTH || fail(reader, "the document is nested more than 64 deep") != NULL;
}

/* An anchor counts from the end of its node, so an alias can never form a cycle. */
static struct yaml_value *follow_alias(struct reader *reader, int depth) {
    struct yaml_value *node = map_get(&reader->anchors, (const char *)reader->event.data.alias.anchor);
    if (!node) return fail(reader, "an alias has no anchor before it; quote text that starts with *");
    return within_limits(reader, node->size, depth + node->height) ? node : NULL;
}

/* Reads the node that the current event opens. */
static struct yaml_value *read_node(struct reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT) return follow_alias(reader, depth);
    if (!within_limits(reader, 1, depth)) return NULL;
    struct yaml_value *node = ARENA_NEW(&reader->scratch, struct yaml_value);
    *node = (struct yaml_value){.value = {.text = "", .line = (unsigned)event->start_mark.line + 1}, .size = 1};
    const char *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = arena_text(&reader->scratch, (const char *)event->data.scalar.anchor);
        read_scalar(reader, &node->value);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = arena_text(&reader->scratch, (const char *)event->data.sequence_start.anchor);
        node->value.type = JSON_ARRAY;
        if (!read_sequence(reader, node, depth)) return NULL;
    } else {
        anchor = arena_text(&reader->scratch, (const char *)event->data.mapping_start.anchor);
        node->value.type = JSON_OBJECT;
        if (!read_mapping(reader, node, depth)) return NULL;
    }
    if (*anchor) map_put(&reader->anchors, anchor, node);
    return node;
}

/* Writes a node's values in document order, from `out` on. */
static void lay_out(struct json *out, const char *key, const struct yaml_value *node) {
    *out = node->value;
    out->key = key;
    out->count = (uint32_t)node->members.len;
    struct json *child = out + 1, *end = out + node->size;
    VEC_EACH (member, &node->members) {
        struct json *next = child + member->value->size;
        lay_out(child, member->key, member->value);
        child->next = next < end ? next : NULL;
        child = next;
    }
}

static const struct yaml_value *read_document(struct reader *reader) {
    static const struct yaml_value nothing = {.value = {.text = "null"}, .size = 1};
    if (reader->text.len > YAML_MAX_BYTES) return fail(reader, "the document is larger than the limit of 16 MiB");
    do {
        if (!advance(reader)) return NULL;
    } while (reader->event.type == YAML_STREAM_START_EVENT || reader->event.type == YAML_DOCUMENT_START_EVENT);
    return reader->event.type == YAML_STREAM_END_EVENT ? &nothing : read_node(reader, 1);
}

const struct json *yaml_parse(struct arena *arena, struct str text, struct error *err) {
    struct reader reader = {.text = text, .arena = arena, .err = err};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)(text.len ? text.ptr : ""), text.len);
    const struct yaml_value *root = read_document(&reader);
    struct json *tree = root ? ARENA_ARRAY(arena, struct json, root->size) : NULL;
    if (tree) lay_out(tree, "", root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_release(&reader.anchors);
    arena_release(&reader.scratch);
    return tree;
}

bool yaml_hint_at_slip(struct str text, struct error *err) {
    str_strip_prefix(&text, BYTE_ORDER_MARK);
    struct str line, key, value;
    for (int number = 1; str_next(&text, '\n', &line); number++) {
        line = str_trim(line);
        if (str_strip_prefix(&line, "#")) continue;
        if (str_strip_prefix(&line, "//")) return error_hint(err, "line %d: begin a comment with #, not //", number);
        str_cut(line, ':', &key, &value);
        if (str_strip_prefix(&key, NO_BREAK_SPACE) || str_strip_prefix(&value, NO_BREAK_SPACE))
            return error_hint(err, "line %d has a no-break space; type a plain one", number);
    }
    return false;
}
