#include "json/yaml_edit.h"

#include "json/yaml_addition.h"

struct yaml_place yaml_place_of(struct arena *arena, const struct yaml_value *from, const struct yaml_path *path) {
    size_t found = 0;
    for (const struct yaml_value *next; found < path->len && (next = yaml_get(from, path->keys[found])); found++)
        from = next;
    const char **missing = ARENA_ARRAY(arena, const char *, path->len - found);
    for (size_t i = found; i < path->len; i++) missing[i - found] = path->keys[i];
    return (struct yaml_place){.value = from, .missing = missing, .missing_count = path->len - found};
}

bool yaml_place_is_open(const struct yaml_place *place) {
    if (!place->missing_count) return place->value->value.type < JSON_ARRAY;
    return yaml_is(place->value, JSON_NULL) ||
           (yaml_is(place->value, JSON_OBJECT) && !yaml_get(place->value, YAML_TEMPLATE_KEY));
}

size_t yaml_place_uses(const struct yaml_place *place) {
    return MAX(place->value->uses, 1U) + (place->missing_count && place->value->is_merged);
}

static struct yaml_addition *add_member(struct arena *arena, struct yaml_addition *collection, const char *key) {
    struct yaml_addition *member = *VEC_PUSH(arena, &collection->members) = ARENA_NEW(arena, struct yaml_addition);
    member->key = key;
    return member;
}

static struct yaml_addition *addition_at(struct yaml_editor *editor, const struct yaml_place *place) {
    struct id_slot *slot = id_map_at(editor->arena, &editor->edits, id_mix(0, (uintptr_t)place->value));
    if (!slot->value) slot->value = ARENA_NEW(editor->arena, struct yaml_addition);
    struct yaml_addition *addition = slot->value;
    for (size_t i = 0; i < place->missing_count; i++) {
        struct yaml_addition *next = NULL;
        VEC_EACH (member, &addition->members)
            if (text_equal((*member)->key, place->missing[i])) next = *member;
        addition = next ? next : add_member(editor->arena, addition, place->missing[i]);
    }
    return addition;
}

static const struct yaml_addition *edit_of(const struct yaml_editor *editor, const struct yaml_value *value) {
    return id_map_get(&editor->edits, id_mix(0, (uintptr_t)value)).value;
}

void yaml_edit_set(struct yaml_editor *editor, const struct yaml_place *place, const char *text) {
    addition_at(editor, place)->text = arena_text(editor->arena, text);
}

static void add_copy(struct arena *arena, struct yaml_addition *collection, const struct json *value) {
    struct yaml_addition *copy = add_member(arena, collection, value->key);
    copy->is_list = value->type == JSON_ARRAY;
    if (value->type < JSON_ARRAY) copy->text = value->text;
    JSON_EACH (member, value) add_copy(arena, copy, member);
}

void yaml_edit_append(struct yaml_editor *editor, const struct yaml_place *place, const struct json *element) {
    struct yaml_addition *list = addition_at(editor, place);
    list->is_list = true;
    add_copy(editor->arena, list, element);
}

/* Turning edits into splices. */

struct splicer {
    struct yaml_editor *editor;
    const char *text;
    size_t len;
    struct buf out;        /* The text of the next splice. */
    struct id_map spliced; /* Values that several paths lead to. */
};

static bool is_break(char c) { return c == '\n' || c == '\r'; }
static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static size_t line_start(const struct splicer *splicer, size_t at) {
    while (at && !is_break(splicer->text[at - 1])) at--;
    return at;
}

static size_t line_end(const struct splicer *splicer, size_t at) {
    while (at < splicer->len && !is_break(splicer->text[at])) at++;
    return at;
}

static size_t skip_blanks(const struct splicer *splicer, size_t at) {
    while (at < splicer->len && is_blank(splicer->text[at])) at++;
    return at;
}

static struct str margin_at(const struct splicer *splicer, size_t at) {
    size_t start = line_start(splicer, at);
    return (struct str){splicer->text + start, skip_blanks(splicer, start) - start};
}

/* That of the line, or of the one before if it is the last. */
static const char *line_end_style(const struct splicer *splicer, size_t at) {
    const char *text = splicer->text;
    size_t end = line_end(splicer, at), start = line_start(splicer, at);
    if (end == splicer->len && !start) return "\n";
    if (end == splicer->len) end = start - (start > 1 && text[start - 2] == '\r' && text[start - 1] == '\n' ? 2 : 1);
    return text[end] == '\n' ? "\n" : end + 1 < splicer->len && text[end + 1] == '\n' ? "\r\n" : "\r";
}

static void splice(struct splicer *splicer, size_t start, size_t end) {
    struct yaml_editor *editor = splicer->editor;
    size_t order = editor->splices.len;
    *VEC_PUSH(editor->arena, &editor->splices) = (struct yaml_splice){
        .start = start, .end = end, .text = arena_str(editor->arena, buf_str(&splicer->out)), .order = order};
    buf_truncate(&splicer->out, 0);
}

/* Where null, ~, {} or [] begins, after any anchor. A null may also be spelled with nothing at all. */
static size_t start_of_emptiness(const struct splicer *splicer, const struct yaml_value *value) {
    struct str written = {splicer->text + value->start, value->end - value->start};
    if (value->style == STYLE_FLOW) return value->start + strcspn(written.ptr, "{[");
    size_t word = value->end;
    while (word > value->start && !is_blank(splicer->text[word - 1]) && !is_break(splicer->text[word - 1])) word--;
    return word < value->end && strchr("&!", splicer->text[word]) ? value->end : word;
}

/* Inserts the block lines in `out` after the line that reaches to `at`. */
static void splice_lines(struct splicer *splicer, size_t at, const struct yaml_manner *manner) {
    bool is_fresh_line =
        !at || is_break(splicer->text[at - 1]) || str_is((struct str){splicer->text, at}, BYTE_ORDER_MARK);
    if (is_fresh_line) {
        buf_drop_front(&splicer->out, strlen(manner->line_end));
        buf_add_text(&splicer->out, manner->line_end);
    } else {
        at = line_end(splicer, at);
    }
    splice(splicer, at, at);
}

static void replace_scalar(struct splicer *splicer, const struct yaml_value *value, const struct yaml_addition *edit,
                           struct yaml_manner manner) {
    size_t old_len = strlen(value->value.text), start = value->start, end = value->end;
    if (value->is_tagged) return;
    manner.quoting = STYLE_PLAIN;
    if (value->value.type == JSON_NULL) {
        start = start_of_emptiness(splicer, value);
        if (start == end) buf_add_char(&splicer->out, ' ');
    } else {
        /* The text is the last thing in the scalar, but for a quote or line ends. With escapes it is not to be found.
         */
        size_t at = end - MIN(old_len + (value->style == STYLE_SINGLE_QUOTED || value->style == STYLE_DOUBLE_QUOTED),
                              end - start);
        while (at > start && strncmp(splicer->text + at, value->value.text, old_len) != 0) at--;
        if (strncmp(splicer->text + at, value->value.text, old_len) != 0) return;
        start = at, end = at + old_len;
    }
    if (value->style == STYLE_PLAIN)
        yaml_spell_flow(&splicer->out, edit, str_of(""), &manner);
    else
        buf_add_text(&splicer->out, edit->text);
    splice(splicer, start, end);
}

/* An empty value in a block becomes a block itself, beneath its line and so above any comments that follow. */
static void fill_block(struct splicer *splicer, const struct yaml_value *value, const struct yaml_value *parent,
                       const struct yaml_addition *edit, const struct yaml_manner *manner) {
    size_t start = start_of_emptiness(splicer, value);
    bool is_spelled = start < value->end;
    while (is_spelled && start && is_blank(splicer->text[start - 1])) start--;
    bool fills_line = is_spelled && start == line_start(splicer, start) && value->end == line_end(splicer, value->end);
    if (is_spelled && !fills_line) splice(splicer, start, value->end);
    size_t step = edit->is_list && yaml_is(parent, JSON_OBJECT) ? manner->dash_indent : manner->indent;
    yaml_spell_block(&splicer->out, edit, parent ? parent->column + step : 0, manner);
    if (fills_line) {
        buf_drop_front(&splicer->out, strlen(manner->line_end));
        splice(splicer, start, value->end);
    } else {
        splice_lines(splicer, value->end, manner);
    }
}

static bool ends_in_block_scalar(const struct yaml_value *value) {
    while (value->style == STYLE_BLOCK && value->members.len)
        value = value->members.items[value->members.len - 1].value;
    return value->style == STYLE_LITERAL || value->style == STYLE_FOLDED;
}

static void extend_block(struct splicer *splicer, const struct yaml_value *value, const struct yaml_addition *edit,
                         const struct yaml_manner *manner) {
    yaml_spell_block(&splicer->out, edit, value->column, manner);
    /* A line end after a block of text that had none would become part of that text, so keys go in before its own. */
    if (!edit->is_list && value->end == splicer->len && !is_break(splicer->text[value->end - 1]) &&
        ends_in_block_scalar(value)) {
        buf_drop_front(&splicer->out, strlen(manner->line_end) + value->column);
        buf_printf(&splicer->out, "%s%*s", manner->line_end, (int)value->column, "");
        splice(splicer, value->last_start, value->last_start);
    } else {
        splice_lines(splicer, value->end, manner);
    }
}

static void extend_flow(struct splicer *splicer, const struct yaml_value *value, const struct yaml_addition *edit,
                        const struct yaml_manner *manner) {
    size_t at = value->last_end ? value->last_end : start_of_emptiness(splicer, value) + 1;
    if (value->last_end) {
        buf_add_text(&splicer->out, manner->step.len || manner->is_tight ? "," : ", ");
        size_t next = skip_blanks(splicer, at);
        /* A comment stays with the member that it is about. */
        if (manner->step.len && next < splicer->len && splicer->text[next] == '#') {
            splice(splicer, at, at);
            at = line_end(splicer, at);
        }
    }
    yaml_spell_flow_members(&splicer->out, edit, manner->step.len ? margin_at(splicer, value->last_start) : str_of(""),
                            manner);
    splice(splicer, at, at);
}

static bool is_empty(const struct splicer *splicer, const struct yaml_value *value) {
    return !value->last_end && !memchr(splicer->text + value->start, '#', value->end - value->start);
}

static void splice_edit(struct splicer *splicer, const struct yaml_value *value, const struct yaml_value *parent,
                        const struct yaml_addition *edit, struct yaml_manner manner) {
    manner.line_end = line_end_style(splicer, value->end);
    if (edit->text) {
        replace_scalar(splicer, value, edit, manner);
    } else if (value->style == STYLE_BLOCK) {
        extend_block(splicer, value, edit, &manner);
    } else if (value->style == STYLE_FLOW && !is_empty(splicer, value)) {
        extend_flow(splicer, value, edit, &manner);
    } else if (parent && parent->style == STYLE_FLOW) {
        size_t start = start_of_emptiness(splicer, value);
        if (start == value->end) buf_add_char(&splicer->out, ' ');
        yaml_spell_flow(&splicer->out, edit, margin_at(splicer, start), &manner);
        splice(splicer, start, value->end);
    } else {
        fill_block(splicer, value, parent, edit, &manner);
    }
}

static void learn_flow(const struct splicer *splicer, const struct yaml_value *value, struct yaml_manner *manner) {
    const char *last = splicer->text + value->last_start;
    if (value->value.type == JSON_OBJECT) {
        const char *key_end = *last == '"' ? memchr(last + 1, '"', value->end - value->last_start - 1) : NULL;
        manner->is_json = key_end != NULL;
        manner->is_tight = key_end && key_end[1] == ':' && !is_blank(key_end[2]);
    }
    size_t before = value->last_start;
    while (before && is_blank(splicer->text[before - 1])) before--;
    manner->step = str_of("");
    if (!before || !is_break(splicer->text[before - 1])) return;
    size_t inner = value->last_start - before, outer = margin_at(splicer, value->start).len;
    manner->step = inner > outer ? (struct str){splicer->text + before + outer, inner - outer} : str_of("  ");
}

/* The nearest example decides: a collection's own members, else those of the collections around it. */
static void learn_manner(const struct splicer *splicer, const struct yaml_value *value, struct yaml_manner *manner) {
    if (value->style == STYLE_FLOW && value->last_end) learn_flow(splicer, value, manner);
    VEC_EACH (member, &value->members) {
        const struct yaml_value *child = member->value;
        if (member->is_borrowed || value->value.type != JSON_OBJECT) continue;
        if (child->style == STYLE_BLOCK && child->column >= value->column)
            *(yaml_is(child, JSON_ARRAY) ? &manner->dash_indent : &manner->indent) = child->column - value->column;
    }
}

/* New values are quoted as the quantities beside them are. */
static void learn_quoting(const struct yaml_value *value, int depth, struct yaml_manner *manner) {
    VEC_EACH (member, &value->members) {
        const struct yaml_value *child = member->value;
        int64_t amount;
        if (depth && yaml_is(child, JSON_OBJECT)) learn_quoting(child, depth - 1, manner);
        if (child->style <= STYLE_DOUBLE_QUOTED && !str_consists_of(str_of(child->value.text), DIGITS ".") &&
            quantity_parse_milli(str_of(child->value.text), &amount))
            manner->quoting = child->style;
    }
}

/* Members come first, so that what is added to them goes before what is added to their parent at the same spot. */
static void splice_value(struct splicer *splicer, const struct yaml_value *value, const struct yaml_value *parent,
                         struct yaml_manner manner) {
    if (value->uses > 1 && id_map_at(splicer->editor->arena, &splicer->spliced, id_mix(0, (uintptr_t)value))->count++)
        return;
    learn_manner(splicer, value, &manner);
    if (value->embedded) splice_value(splicer, value->embedded, NULL, manner);
    VEC_EACH (member, &value->members) splice_value(splicer, member->value, value, manner);
    const struct yaml_addition *edit = edit_of(splicer->editor, value);
    if (!edit) return;
    learn_quoting(value, 1, &manner);
    splice_edit(splicer, value, parent, edit, manner);
}

static int compare_splices(const void *left, const void *right) {
    const struct yaml_splice *a = left, *b = right;
    return a->start != b->start ? (a->start < b->start ? -1 : 1) : a->order < b->order ? -1 : 1;
}

static void apply_splices(struct yaml_editor *editor) {
    struct str old = editor->source->text;
    struct buf text = {0};
    size_t done = 0;
    VEC_SORT(&editor->splices, compare_splices);
    VEC_EACH (each, &editor->splices) {
        each->start = MAX(each->start, done);
        buf_add(&text, old.ptr + done, each->start - done);
        buf_add_text(&text, each->text);
        done = each->end = MAX(each->end, each->start);
    }
    buf_add(&text, old.ptr + done, old.len - done);
    editor->text.len = text.len;
    editor->text.ptr = arena_take(editor->arena, &text);
}

/* Reading the result back. */

struct read_back {
    const struct yaml_editor *editor;
    struct arena arena;
    struct yaml_source result;
    unsigned line; /* Of the last edit that was met. */
};

static bool holds_members(const struct yaml_addition *addition, const struct yaml_value *value, size_t first);

static bool holds_addition(const struct yaml_addition *addition, const struct yaml_value *value) {
    if (addition->text) return yaml_is(value, JSON_STRING) && text_equal(value->value.text, addition->text);
    return holds_members(addition, value, 0);
}

static bool holds_members(const struct yaml_addition *addition, const struct yaml_value *value, size_t first) {
    if (!yaml_is(value, addition->is_list ? JSON_ARRAY : JSON_OBJECT) ||
        value->members.len != first + addition->members.len)
        return false;
    VEC_EACH (member, &addition->members)
        if (!holds_addition(*member,
                            addition->is_list ? value->members.items[first++].value : yaml_get(value, (*member)->key)))
            return false;
    return true;
}

static bool is_as_edited(struct read_back *check, const struct yaml_value *old, struct yaml_value *new) {
    const struct yaml_addition *edit = edit_of(check->editor, old);
    if (edit) check->line = old->value.line;
    if (!new) return false;
    if (edit && edit->text) return holds_addition(edit, new);
    if (edit ? !holds_members(edit, new, old->members.len)
             : old->value.type != new->value.type || old->members.len != new->members.len)
        return false;
    if (old->embedded)
        return is_as_edited(check, old->embedded, yaml_source_embedded(&check->arena, &check->result, new));
    if (!edit && !text_equal(old->value.text, new->value.text)) return false;
    /* New keys may stand among the old ones, whose order must hold. */
    const struct yaml_member *next = new->members.items, *end = next ? next + new->members.len : NULL;
    VEC_EACH (member, &old->members) {
        while (next != end && !text_equal(next->key, member->key)) next++;
        if (next == end || !is_as_edited(check, member->value, next++->value)) return false;
    }
    return true;
}

bool yaml_edit_finish(struct yaml_editor *editor, struct error *err) {
    const struct yaml_source *source = editor->source;
    if (!source->is_utf8) return error_set(err, ERROR_INVALID, "line 1: the text is UTF-16");
    struct splicer splicer = {.editor = editor, .text = source->text.ptr, .len = source->text.len};
    VEC_EACH (document, &source->documents) splice_value(&splicer, *document, NULL, (struct yaml_manner){.indent = 2});
    buf_release(&splicer.out);
    apply_splices(editor);

    /* Most files are read back with no call for memory, which counts when there are thousands. */
    _Alignas(8) char memory[32 * KIB];
    struct read_back check = {.editor = editor, .line = 1, .arena = arena_over(memory, sizeof memory)};
    bool ok = yaml_source_parse(&check.arena, editor->text, &check.result, err);
    ok = ok && (check.result.documents.len == source->documents.len ||
                error_set(err, ERROR_INVALID, "line 1: the edit would split a document"));
    for (size_t i = 0; ok && i < source->documents.len; i++)
        ok = is_as_edited(&check, source->documents.items[i], check.result.documents.items[i]) ||
             error_set(err, ERROR_INVALID, "line %u: the edit would not read back as it was meant", check.line);
    arena_release(&check.arena);
    return ok;
}
