/* Built on libyaml's events rather than its loader, so that the limits apply before the memory is spent. */
#include "json/yaml.h"

#include <yaml.h>

#include "base/map.h"
#include "json/grammar.h"
#include "json/yaml_source.h"

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct str text;
    size_t first_byte, first_line; /* Of the text, in the file that holds it. */
    size_t characters, bytes;      /* One position, counted both ways. */
    bool is_stream;                /* Of manifests, which may hold template expressions. */
    struct arena *arena, *scratch; /* For texts, and for the graph. */
    struct map anchors;
    size_t values;
    struct error *err;
};

/* libyaml counts characters, from after a byte order mark. Marks come nearly in order, so the walk is short. */
static uint32_t byte_at(struct reader *reader, yaml_mark_t mark) {
    const char *text = reader->text.ptr;
    for (; reader->characters < mark.index && reader->bytes < reader->text.len; reader->characters++) do
            reader->bytes++;
        while (reader->bytes < reader->text.len && (text[reader->bytes] & 0xC0) == 0x80);
    for (; reader->characters > mark.index && reader->bytes; reader->characters--) do
            reader->bytes--;
        while (reader->bytes && (text[reader->bytes] & 0xC0) == 0x80);
    return (uint32_t)(reader->first_byte + reader->bytes);
}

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

static void read_scalar(struct reader *reader, struct yaml_value *node) {
    static const enum yaml_style styles[] = {[YAML_SINGLE_QUOTED_SCALAR_STYLE] = STYLE_SINGLE_QUOTED,
                                             [YAML_DOUBLE_QUOTED_SCALAR_STYLE] = STYLE_DOUBLE_QUOTED,
                                             [YAML_LITERAL_SCALAR_STYLE] = STYLE_LITERAL,
                                             [YAML_FOLDED_SCALAR_STYLE] = STYLE_FOLDED};
    struct json *value = &node->value;
    const char *text = (const char *)reader->event.data.scalar.value;
    node->style = styles[reader->event.data.scalar.style];
    node->end = byte_at(reader, reader->event.end_mark);
    const char *tag = (const char *)reader->event.data.scalar.tag;
    node->is_tagged = tag && !text_equal(tag, YAML_STR_TAG);
    bool bare = node->style == STYLE_PLAIN && !text_equal(tag, YAML_STR_TAG);
    /* Most texts are spared the three searches. */
    bool is_short = bare && reader->event.data.scalar.length < sizeof "false" && strchr("~nNtTyYoOfF", *text);
    if (is_short && (!*text || list_contains("~,null,Null,NULL", text))) {
        value->type = JSON_NULL, value->text = "null";
    } else if (is_short && list_contains("true,True,TRUE,yes,Yes,YES,on,On,ON", text)) {
        value->type = JSON_BOOL, value->text = "true";
    } else if (is_short && list_contains("false,False,FALSE,no,No,NO,off,Off,OFF", text)) {
        value->type = JSON_BOOL, value->text = "false";
    } else {
        value->type = bare && is_number(text) ? JSON_NUMBER : JSON_STRING;
        value->text = arena_text(reader->arena, text);
    }
}

static struct yaml_value *read_node(struct reader *reader, int depth);

static void add_member(struct reader *reader, struct yaml_value *container, struct yaml_member member) {
    *VEC_PUSH(reader->scratch, &container->members) = member;
    container->size += member.value->size;
    container->height = MAX(container->height, member.value->height + 1);
}

/* Reads a member's value, which the current event opens, and notes that the container reaches this far. */
static bool read_member(struct reader *reader, struct yaml_value *container, struct yaml_member *member, int depth) {
    member->is_borrowed = reader->event.type == YAML_ALIAS_EVENT;
    if (!(member->value = read_node(reader, depth + 1))) return false;
    container->last_start = member->start;
    container->last_end = member->is_borrowed ? byte_at(reader, reader->event.end_mark) : member->value->end;
    return true;
}

static struct yaml_member member_here(struct reader *reader) {
    return (struct yaml_member){.key = "",
                                .start = byte_at(reader, reader->event.start_mark),
                                .line = (uint32_t)(reader->first_line + reader->event.start_mark.line + 1)};
}

static bool read_sequence(struct reader *reader, struct yaml_value *sequence, int depth) {
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) return true;
        struct yaml_member element = member_here(reader);
        if (!read_member(reader, sequence, &element, depth)) break;
        add_member(reader, sequence, element);
    }
    return false;
}

/* Adds the members whose keys are still free. */
static bool merge(struct reader *reader, struct yaml_value *mapping, struct yaml_value *source, struct map *taken) {
    if (source->value.type != JSON_OBJECT) return fail(reader, "<< must be given a mapping or a list of them") != NULL;
    source->is_merged = true;
    VEC_EACH (member, &source->members) {
        struct yaml_member borrowed = *member;
        borrowed.is_borrowed = true;
        if (!map_put(taken, member->key, mapping)) add_member(reader, mapping, borrowed);
    }
    return true;
}

static bool has_plainly_distinct_keys(const struct yaml_value *mapping) {
    enum { FEW = 16 };
    if (mapping->members.len > FEW) return false;
    VEC_EACH (member, &mapping->members)
        for (const struct yaml_member *earlier = mapping->members.items; earlier < member; earlier++)
            if (text_equal(earlier->key, member->key)) return false;
    return true;
}

/* Keeps the last member with each key, then adds the members of each << merge whose keys are still free. */
static bool settle_mapping(struct reader *reader, struct yaml_value *mapping, const struct yaml_value *merged) {
    if (!merged->members.len && has_plainly_distinct_keys(mapping)) return true;
    const struct yaml_value written = *mapping;
    mapping->members = (yaml_members){0};
    mapping->size = 1;
    mapping->height = 0;
    struct map taken = {0};
    bool ok = true;
    VEC_EACH (member, &written.members) map_put(&taken, member->key, member);
    VEC_EACH (member, &written.members)
        if (map_get(&taken, member->key) == member) add_member(reader, mapping, *member);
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
    struct yaml_value merged = {0};
    while (advance(reader)) {
        if (event->type == YAML_MAPPING_END_EVENT) return settle_mapping(reader, mapping, &merged);
        bool unquoted = event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        struct yaml_member member = member_here(reader);
        const struct yaml_value *key = read_node(reader, depth + 1);
        if (key && key->value.type >= JSON_ARRAY && !reader->is_stream)
            key = fail(reader, "a key is a list or a mapping instead of text");
        if (!key) break;
        member.key = key->value.type >= JSON_ARRAY ? YAML_TEMPLATE_KEY : key->value.text;
        if (!advance(reader) || !read_member(reader, mapping, &member, depth)) break;
        add_member(reader, unquoted && text_equal(member.key, "<<") ? &merged : mapping, member);
    }
    return false;
}

static bool within_limits(struct reader *reader, size_t values, int depth) {
    reader->values += values;
    if (reader->is_stream && reader->values > YAML_MAX_STREAM_VALUES)
        return fail(reader, "the documents have more than 2,000,000 values") != NULL;
    if (!reader->is_stream && reader->values > YAML_MAX_VALUES)
        return fail(reader, "the document has more than 500,000 values") != NULL;
    return depth <= YAML_MAX_DEPTH || fail(reader, "the document is nested more than 64 deep") != NULL;
}

/* An anchor counts from the end of its node, so an alias can never form a cycle. */
static struct yaml_value *follow_alias(struct reader *reader, int depth) {
    struct yaml_value *node = map_get(&reader->anchors, (const char *)reader->event.data.alias.anchor);
    if (!node) return fail(reader, "an alias has no anchor before it; quote text that starts with *");
    return within_limits(reader, node->size, depth + node->height) ? node : NULL;
}

static bool read_collection(struct reader *reader, struct yaml_value *node, int depth) {
    const yaml_event_t *event = &reader->event;
    bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
    bool is_flow = is_list ? event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE
                           : event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    node->value.type = is_list ? JSON_ARRAY : JSON_OBJECT;
    node->style = is_flow ? STYLE_FLOW : STYLE_BLOCK;
    /* The event ends before the first key or dash, except in a list that is level with its key: there, after it. */
    size_t first = byte_at(reader, event->end_mark) - reader->first_byte;
    bool is_after_dash = is_list && first && reader->text.ptr[first - 1] == '-';
    node->column = (uint32_t)event->end_mark.column - is_after_dash;
    if (!(is_list ? read_sequence : read_mapping)(reader, node, depth)) return false;
    node->end = is_flow ? byte_at(reader, event->end_mark) : node->last_end;
    return true;
}

/* Reads the node that the current event opens. */
static struct yaml_value *read_node(struct reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT) return follow_alias(reader, depth);
    if (!within_limits(reader, 1, depth)) return NULL;
    struct yaml_value *node = ARENA_NEW(reader->scratch, struct yaml_value);
    struct yaml_member here = member_here(reader);
    *node = (struct yaml_value){.value = {.text = "", .line = here.line}, .start = here.start, .size = 1};
    const char *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = arena_text(reader->scratch, (const char *)event->data.scalar.anchor);
        read_scalar(reader, node);
    } else {
        const yaml_char_t *name = event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                                           : event->data.mapping_start.anchor;
        anchor = arena_text(reader->scratch, (const char *)name);
        if (!read_collection(reader, node, depth)) return NULL;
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

const struct json *yaml_tree(struct arena *arena, const struct yaml_value *value) {
    struct json *tree = ARENA_ARRAY(arena, struct json, value->size);
    lay_out(tree, "", value);
    return tree;
}

/* Leaves *root NULL at the end of the text. */
static bool read_document(struct reader *reader, struct yaml_value **root) {
    *root = NULL;
    if (reader->text.len > YAML_MAX_BYTES)
        return fail(reader, "the document is larger than the limit of 16 MiB") != NULL;
    do {
        if (!advance(reader)) return false;
    } while (reader->event.type == YAML_STREAM_START_EVENT || reader->event.type == YAML_DOCUMENT_START_EVENT ||
             reader->event.type == YAML_DOCUMENT_END_EVENT);
    return reader->event.type == YAML_STREAM_END_EVENT || (*root = read_node(reader, 1));
}

static void open_reader(struct reader *reader) {
    struct str text = reader->text;
    yaml_parser_initialize(&reader->parser);
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)(text.len ? text.ptr : ""), text.len);
    if (str_strip_prefix(&text, BYTE_ORDER_MARK)) reader->bytes = strlen(BYTE_ORDER_MARK);
}

static void close_reader(struct reader *reader) {
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    map_release(&reader->anchors);
}

const struct json *yaml_parse(struct arena *arena, struct str text, struct error *err) {
    static const struct yaml_value nothing = {.value = {.text = "null"}, .size = 1};
    struct arena scratch = {0};
    struct reader reader = {.text = text, .arena = arena, .scratch = &scratch, .err = err};
    struct yaml_value *root;
    open_reader(&reader);
    const struct json *tree = read_document(&reader, &root) ? yaml_tree(arena, root ? root : &nothing) : NULL;
    close_reader(&reader);
    arena_release(&scratch);
    return tree;
}

static void count_uses(struct yaml_value *value) {
    value->uses++;
    VEC_EACH (member, &value->members) count_uses(member->value);
}

static bool read_documents(struct reader *reader, struct yaml_source *source) {
    struct yaml_value *root;
    bool ok;
    open_reader(reader);
    while ((ok = read_document(reader, &root)) && root) {
        count_uses(root);
        *VEC_PUSH(reader->arena, &source->documents) = root;
        map_release(&reader->anchors);
    }
    source->is_utf8 = reader->parser.encoding == YAML_UTF8_ENCODING;
    close_reader(reader);
    return ok;
}

bool yaml_source_parse(struct arena *arena, struct str text, struct yaml_source *source, struct error *err) {
    struct reader reader = {.text = text, .arena = arena, .scratch = arena, .is_stream = true, .err = err};
    *source = (struct yaml_source){.text = text};
    if (!read_documents(&reader, source)) return false;
    if (source->documents.len) return true;
    struct yaml_value *nothing = *VEC_PUSH(arena, &source->documents) = ARENA_NEW(arena, struct yaml_value);
    *nothing = (struct yaml_value){.value = {.text = "null", .line = 1},
                                   .start = (uint32_t)text.len,
                                   .end = (uint32_t)text.len,
                                   .size = 1,
                                   .uses = 1};
    return true;
}

struct yaml_value *yaml_source_embedded(struct arena *arena, const struct yaml_source *source,
                                        struct yaml_value *block) {
    if (block->embedded || block->style != STYLE_LITERAL || !source->is_utf8 || block->uses > 1) return block->embedded;
    const char *text = source->text.ptr;
    size_t start = block->start;
    while (start < block->end && text[start] != '\n' && text[start] != '\r') start++;
    /* Indented as it is, the block is a document too. It is read from the line end of its header. */
    struct error ignored;
    struct reader reader = {.text = {text + start, block->end - start},
                            .first_byte = start,
                            .first_line = block->value.line - 1U,
                            .arena = arena,
                            .scratch = arena,
                            .is_stream = true,
                            .err = &ignored};
    struct yaml_source inner = {0};
    if (read_documents(&reader, &inner) && inner.documents.len == 1 && inner.documents.items[0]->members.len)
        block->embedded = inner.documents.items[0];
    return block->embedded;
}

struct yaml_value *yaml_get(const struct yaml_value *mapping, const char *key) {
    if (!mapping || mapping->value.type != JSON_OBJECT) return NULL;
    VEC_EACH (member, &mapping->members)
        if (text_equal(member->key, key)) return member->value;
    return NULL;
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
