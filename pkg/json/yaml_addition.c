#include "json/yaml_addition.h"

#include "base/utf8.h"

/* Words and quantities such as 250m, which every reader of YAML takes for strings. */
static bool may_be_plain(struct str text) {
    static const char *const special[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
    for (size_t i = 0; i < COUNT(special); i++)
        if (str_is_nocase(text, special[i])) return false;
    if (!text.len || !str_consists_of(text, LETTERS DIGITS "._/-")) return false;
    if (strchr(LETTERS, text.ptr[0])) return true;
    size_t digits = strspn(text.ptr, DIGITS);
    return digits && digits < text.len && strchr("mkKMGTP", text.ptr[digits]);
}

static void spell_string(struct buf *out, const char *text, enum yaml_style quoting) {
    if (quoting == STYLE_PLAIN && may_be_plain(str_of(text)))
        buf_add_text(out, text);
    else if (quoting == STYLE_SINGLE_QUOTED && str_consists_of(str_of(text), LETTERS DIGITS "._/-"))
        buf_printf(out, "'%s'", text);
    else
        buf_add_quoted(out, str_of(text));
}

static void start_line(struct buf *out, size_t column, const struct yaml_manner *manner) {
    buf_printf(out, "%s%*s", manner->line_end, (int)column, "");
}

static void spell_literal(struct buf *out, struct str lines, size_t column, const struct yaml_manner *manner) {
    buf_add_text(out, "|-");
    for (struct str line; str_next(&lines, '\n', &line);) {
        start_line(out, column, manner);
        buf_add_str(out, line);
    }
}

static void spell_block_pair(struct buf *out, const struct yaml_addition *member, size_t column,
                             const struct yaml_manner *manner) {
    spell_string(out, member->key, STYLE_PLAIN);
    buf_add_text(out, member->text ? ": " : ":");
    if (!member->text)
        yaml_spell_block(out, member, column + (member->is_list ? manner->dash_indent : manner->indent), manner);
    else if (strchr(member->text, '\n'))
        spell_literal(out, str_of(member->text), column + manner->indent, manner);
    else
        spell_string(out, member->text, manner->quoting);
}

static void spell_block_element(struct buf *out, const struct yaml_addition *element, size_t column,
                                const struct yaml_manner *manner) {
    buf_add_text(out, "- ");
    if (element->text) spell_string(out, element->text, manner->quoting);
    VEC_EACH (member, &element->members) {
        if (member != element->members.items) start_line(out, column + 2, manner);
        (element->is_list ? spell_block_element : spell_block_pair)(out, *member, column + 2, manner);
    }
}

void yaml_spell_block(struct buf *out, const struct yaml_addition *collection, size_t column,
                      const struct yaml_manner *manner) {
    VEC_EACH (member, &collection->members) {
        start_line(out, column, manner);
        (collection->is_list ? spell_block_element : spell_block_pair)(out, *member, column, manner);
    }
}

void yaml_spell_flow_members(struct buf *out, const struct yaml_addition *collection, struct str margin,
                             const struct yaml_manner *manner) {
    VEC_EACH (member, &collection->members) {
        if (member != collection->members.items) buf_add_text(out, manner->step.len || manner->is_tight ? "," : ", ");
        if (manner->step.len) buf_printf(out, "%s%.*s", manner->line_end, STR_ARG(margin));
        if (!collection->is_list) {
            spell_string(out, (*member)->key, manner->is_json ? STYLE_DOUBLE_QUOTED : STYLE_PLAIN);
            buf_add_text(out, manner->is_tight ? ":" : ": ");
        }
        yaml_spell_flow(out, *member, margin, manner);
    }
}

void yaml_spell_flow(struct buf *out, const struct yaml_addition *addition, struct str margin,
                     const struct yaml_manner *manner) {
    if (addition->text) {
        spell_string(out, addition->text, manner->is_json ? STYLE_DOUBLE_QUOTED : manner->quoting);
        return;
    }
    struct buf deeper = {0};
    buf_printf(&deeper, "%.*s%.*s", STR_ARG(margin), STR_ARG(manner->step));
    buf_add_char(out, addition->is_list ? '[' : '{');
    yaml_spell_flow_members(out, addition, buf_str(&deeper), manner);
    if (manner->step.len) buf_printf(out, "%s%.*s", manner->line_end, STR_ARG(margin));
    buf_add_char(out, addition->is_list ? ']' : '}');
    buf_release(&deeper);
}
