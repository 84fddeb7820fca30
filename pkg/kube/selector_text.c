/* The text form of a selector, both ways. */
#include <ctype.h>

#include "kube/selector.h"

static bool take_symbol(struct str *rest, const char *symbol) {
    *rest = str_trim(*rest);
    return str_strip_prefix(rest, symbol);
}

static struct str take_word(struct str *rest) {
    *rest = str_trim(*rest);
    struct str word = {rest->ptr, 0};
    for (; word.len < rest->len; word.len++) {
        char c = word.ptr[word.len];
        if (!isalnum((unsigned char)c) && c != '-' && c != '_' && c != '.' && c != '/') break;
    }
    *rest = (struct str){rest->ptr + word.len, rest->len - word.len};
    return word;
}

static bool take_values(struct arena *arena, struct str *rest, bool is_set, struct requirement *requirement) {
    if (is_set && !take_symbol(rest, "(")) return false;
    text_list values = {0};
    do *VEC_PUSH(arena, &values) = arena_str(arena, take_word(rest));
    while (is_set && take_symbol(rest, ","));
    requirement->values = values.items;
    requirement->value_count = values.len;
    int64_t bound;
    if (requirement->op == SELECT_ABOVE || requirement->op == SELECT_BELOW)
        return str_to_int(str_of(values.items[0]), &bound);
    return !is_set || take_symbol(rest, ")");
}

static bool take_requirement(struct arena *arena, struct str *rest, struct requirement *requirement) {
    static const struct {
        const char *symbol;
        enum selector_operator op;
        bool is_set;
    } operators[] = {{"==", SELECT_IN},   {"=", SELECT_IN},        {"!=", SELECT_NOT_IN},         {">", SELECT_ABOVE},
                     {"<", SELECT_BELOW}, {"in", SELECT_IN, true}, {"notin", SELECT_NOT_IN, true}};
    requirement->op = take_symbol(rest, "!") ? SELECT_ABSENT : SELECT_EXISTS;
    requirement->key = arena_str(arena, take_word(rest));
    if (!*requirement->key) return false;
    for (size_t i = 0; requirement->op == SELECT_EXISTS && i < COUNT(operators); i++) {
        if (!take_symbol(rest, operators[i].symbol)) continue;
        requirement->op = operators[i].op;
        return take_values(arena, rest, operators[i].is_set, requirement);
    }
    return true;
}

bool selector_parse(struct arena *arena, struct str text, struct selector *selector, struct error *err) {
    if (text.len > SELECTOR_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "the selector is longer than %d KiB", SELECTOR_MAX_BYTES >> 10);
    VEC(struct requirement) requirements = {0};
    struct str rest = str_trim(text);
    bool ok = true;
    for (bool more = rest.len > 0; more; more = ok && take_symbol(&rest, ","))
        ok = take_requirement(arena, &rest, VEC_PUSH(arena, &requirements));
    if (!ok || rest.len)
        return error_set(err, ERROR_INVALID, "\"%.*s\" is not a label selector such as app=web,tier in (a,b)",
                         STR_ARG(text));
    *selector = (struct selector){.items = requirements.items, .len = requirements.len};
    return true;
}

static void add_requirement(struct buf *out, const struct requirement *requirement) {
    static const char *const symbols[] = {[SELECT_IN] = "=",    [SELECT_NOT_IN] = "!=", [SELECT_EXISTS] = "",
                                          [SELECT_ABSENT] = "", [SELECT_ABOVE] = ">",   [SELECT_BELOW] = "<"};
    bool is_set = requirement->value_count > 1;
    buf_printf(out, "%s%s", requirement->op == SELECT_ABSENT ? "!" : "", requirement->key);
    buf_add_text(out, !is_set ? symbols[requirement->op] : requirement->op == SELECT_IN ? " in (" : " notin (");
    for (size_t i = 0; i < requirement->value_count; i++) buf_printf(out, "%s%s", i ? "," : "", requirement->values[i]);
    if (is_set) buf_add_char(out, ')');
}

const char *selector_text(struct arena *arena, const struct selector *selector) {
    /* The syntax cannot say "match nothing", so this writes two requirements that contradict each other. */
    if (selector->matches_nothing) return "none,!none";
    struct buf out = {0};
    VEC_EACH (requirement, selector) {
        buf_separate(&out, ",");
        add_requirement(&out, requirement);
    }
    return arena_take(arena, &out);
}
