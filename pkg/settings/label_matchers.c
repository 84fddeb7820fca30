#include "settings/label_matchers.h"

static struct str take_run(struct str *rest, const char *characters) {
    struct str run = {rest->ptr, MIN(strspn(rest->ptr, characters), rest->len)};
    *rest = str_trim((struct str){rest->ptr + run.len, rest->len - run.len});
    return run;
}

static const char *take_relation(struct str *rest) {
    static const char *const relations[] = {"=~", "!~", "!=", "="};
    for (size_t i = 0; i < COUNT(relations); i++)
        if (str_strip_prefix(rest, relations[i])) return relations[i];
    return NULL;
}

/* A backslash escapes a quote or another backslash. Before anything else it stays, for a regular expression. */
static const char *take_value(struct arena *arena, struct str *rest) {
    *rest = str_trim(*rest);
    if (!rest->len || !strchr("\"'`", *rest->ptr)) {
        struct str word = take_run(rest, LETTERS DIGITS "_-./:");
        return word.len ? arena_str(arena, word) : NULL;
    }
    char quote = *rest->ptr, *value = arena_alloc(arena, rest->len), *out = value;
    const char *at = rest->ptr + 1, *end = rest->ptr + rest->len;
    for (; at < end && *at != quote; at++) {
        if (*at == '\\' && quote != '`' && at + 1 < end && (at[1] == quote || at[1] == '\\')) at++;
        *out++ = *at;
    }
    if (at == end) return NULL;
    *rest = str_trim((struct str){at + 1, (size_t)(end - at - 1)});
    return value;
}

bool label_matchers_parse(struct arena *arena, const char *text, label_matchers *matchers, struct error *err) {
    struct str rest = str_trim(str_of(text)), inner = rest;
    if (rest.len > LABEL_MATCHERS_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "it is longer than %d bytes", LABEL_MATCHERS_MAX_BYTES);
    if (str_strip_prefix(&inner, "{") && str_strip_suffix(&inner, "}")) rest = inner;
    while ((rest = str_trim(rest)).len) {
        struct str whole = rest;
        struct promql_matcher matcher = {.label = arena_str(arena, take_run(&rest, LETTERS DIGITS "_"))};
        matcher.relation = take_relation(&rest);
        matcher.value = take_value(arena, &rest);
        /* This also refuses an empty name, as strchr finds the NUL. */
        bool is_named = !strchr(DIGITS, *matcher.label) && !text_equal(matcher.label, "__name__");
        if (!is_named || !matcher.relation || !matcher.value || (rest.len && !str_strip_prefix(&rest, ",")))
            return error_set(
                err, ERROR_INVALID,
                "cannot read a label matcher at `%.*s`; write them as 'cluster=\"prod\",region=~\"eu-.*\"'",
                STR_ARG(whole));
        *VEC_PUSH(arena, matchers) = matcher;
    }
    return true;
}

bool check_label_matchers(const char *text, struct error *err) {
    struct arena arena = {0};
    label_matchers matchers = {0};
    bool ok = label_matchers_parse(&arena, text, &matchers, err);
    arena_release(&arena);
    return ok;
}
