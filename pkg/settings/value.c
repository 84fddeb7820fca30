/* One setting's value: parsing, range and canonical text. */
#include "base/quantity.h"
#include "base/timestamp.h"
#include "settings/settings.h"

enum { MAX_VALUE_BYTES = 256 << 10, MAX_QUOTED_BYTES = 80 };

static const char *const type_nouns[] = {
    [SETTING_BOOL] = "true or false",
    [SETTING_INT] = "a whole number",
    [SETTING_FLOAT] = "a number",
    [SETTING_DURATION] = "a duration (like 90s or 2h)",
    [SETTING_CPU] = "a CPU quantity (like 500m)",
    [SETTING_MEMORY] = "a memory quantity (like 4Gi)",
    [SETTING_TEXT] = "text",
    [SETTING_LIST] = "a comma-separated list",
    [SETTING_LINES] = "text, which may be repeated",
};

static void add_choices(const char *choices, struct buf *out) {
    for (const char *c = choices; *c; c++) buf_add_str(out, *c == ',' ? str_of(", ") : (struct str){c, 1});
}

void setting_describe_range(const struct setting *setting, struct buf *out) {
    if (setting->choices) {
        buf_add_text(out, setting->type == SETTING_LIST ? "a comma-separated list of " : "one of ");
        add_choices(setting->choices, out);
        return;
    }
    buf_add_text(out, type_nouns[setting->type]);
    if (setting->min && setting->max) {
        buf_printf(out, " from %s to %s", setting->min, setting->max);
        return;
    }
    if (setting->min) buf_printf(out, " of at least %s", setting->min);
    if (setting->above) buf_printf(out, " above %s", setting->above);
    if (setting->max) buf_printf(out, "%s at most %s", setting->above ? " and" : " of", setting->max);
}

static const char *refuse(const struct setting *setting, struct str text, struct error *err) {
    struct buf range = {0};
    setting_describe_range(setting, &range);
    text.len = MIN(text.len, (size_t)MAX_QUOTED_BYTES);
    error_fill(err, ERROR_INVALID, "\"%.*s\" is not %s", STR_ARG(text), buf_text(&range));
    if (setting->type == SETTING_FLOAT && str_strip_suffix(&text, "%"))
        error_suffix(err, strstr(setting->name, "percentage") ? "leave out the %%"
                                                              : "write a fraction, such as 0.3 for 30%%");
    buf_release(&range);
    return NULL;
}

struct number {
    int64_t whole;
    double real;
};

static bool parse_number(enum setting_type type, struct str text, struct number *number) {
    /* 512m is half a byte, and always a mistake for 512Mi. */
    if (type == SETTING_MEMORY && text.len && text.ptr[text.len - 1] == 'm') return false;
    if (type == SETTING_FLOAT) return str_to_double(text, &number->real);
    bool parsed = type == SETTING_INT ? str_to_int(text, &number->whole)
                  : type == SETTING_DURATION
                      ? duration_parse(text, &number->whole)
                      : amount_parse(type == SETTING_CPU ? RESOURCE_CPU : RESOURCE_MEMORY, text, &number->whole);
    number->real = (double)number->whole;
    return parsed;
}

static double bound_of(const struct setting *setting, const char *text) {
    struct number bound = {0};
    parse_number(setting->type, str_of(text), &bound);
    return bound.real;
}

static const char *parse_numeric(const struct setting *setting, struct str text, struct arena *arena, void *value,
                                 struct error *err) {
    bool is_amount = setting->type == SETTING_CPU || setting->type == SETTING_MEMORY;
    struct number number = {.whole = AMOUNT_UNSET};
    if ((text.len || !is_amount) && (!parse_number(setting->type, text, &number) ||
                                     (setting->min && number.real < bound_of(setting, setting->min)) ||
                                     (setting->above && number.real <= bound_of(setting, setting->above)) ||
                                     (setting->max && number.real > bound_of(setting, setting->max))))
        return refuse(setting, text, err);
    if (setting->type == SETTING_FLOAT) {
        *(double *)value = number.real;
        return arena_printf(arena, "%.15g", number.real);
    }
    *(int64_t *)value = number.whole;
    if (is_amount) return arena_str(arena, text);
    return arena_text(arena, setting->type == SETTING_INT ? short_printf("%ld", number.whole).text
                                                          : duration_text(number.whole).text);
}

/* The listed spelling of a choice, which may be typed in any letter case. */
static bool find_choice(const char *choices, struct str text, struct str *choice) {
    for (struct str rest = str_of(choices); str_next(&rest, ',', choice);)
        if (str_equal_nocase(*choice, text)) return true;
    return false;
}

static const char *parse_list(const struct setting *setting, struct str text, struct arena *arena, struct error *err) {
    struct buf list = {0};
    for (struct str item; str_next(&text, ',', &item);) {
        struct str typed = item = str_trim(item);
        if (!typed.len) continue;
        if (setting->choices && !find_choice(setting->choices, typed, &item)) {
            buf_release(&list);
            return refuse(setting, typed, err);
        }
        buf_separate(&list, ",");
        buf_add_str(&list, item);
    }
    return arena_take(arena, &list);
}

static const char *parse_lines(const struct setting *setting, struct str text, struct arena *arena, text_list *lines,
                               struct error *err) {
    for (struct str line; str_next(&text, '\n', &line);) {
        const char *item = arena_str(arena, str_trim(line));
        if (!*item) continue;
        if (setting->check && !setting->check(item, err)) return NULL;
        *VEC_PUSH(arena, lines) = item;
    }
    return text_list_join(arena, lines, "\n");
}

static const char *parse_scalar(const struct setting *setting, struct str text, struct arena *arena, void *value,
                                struct error *err) {
    struct str choice = text;
    switch (setting->type) {
    case SETTING_BOOL:
        if (!str_to_bool(text, value)) return refuse(setting, text, err);
        return *(bool *)value ? "true" : "false";
    case SETTING_TEXT:
        if (setting->choices && !find_choice(setting->choices, text, &choice)) return refuse(setting, text, err);
        return *(const char **)value = arena_str(arena, choice);
    case SETTING_LIST: return *(const char **)value = parse_list(setting, text, arena, err);
    default: return parse_numeric(setting, text, arena, value, err);
    }
}

const char *setting_parse(const struct setting *setting, const char *text, struct arena *arena, void *value,
                          struct error *err) {
    struct str trimmed = str_trim(str_of(text));
    if (trimmed.len > MAX_VALUE_BYTES) {
        error_fill(err, ERROR_INVALID, "the value is longer than %d KiB", MAX_VALUE_BYTES >> 10);
        return NULL;
    }
    if (setting->type == SETTING_LINES) return parse_lines(setting, trimmed, arena, value, err);
    const char *canonical = parse_scalar(setting, trimmed, arena, value, err);
    return canonical && (!setting->check || setting->check(canonical, err)) ? canonical : NULL;
}
