#include "cli/flags.h"

#include "base/timestamp.h"

static bool refuse(const struct flag *flag, const char *text, const char *expected, struct error *err) {
    return error_set(err, ERROR_USAGE, "--%s: \"%s\" is not %s", flag->name, text, expected);
}

bool flag_store(const struct flag *flag, const char *text, void *options, struct arena *arena, struct error *err) {
    if (flag->choices && !list_contains(flag->choices, text))
        return refuse(flag, text, arena_printf(arena, "one of %s", flag->choices), err);
    void *value = (char *)options + flag->at;
    switch (flag->type) {
    case FLAG_BOOL: return str_to_bool(str_of(text), value) || refuse(flag, text, "true or false", err);
    case FLAG_INT: return str_to_int(str_of(text), value) || refuse(flag, text, "a whole number", err);
    case FLAG_FLOAT: return str_to_double(str_of(text), value) || refuse(flag, text, "a number", err);
    case FLAG_DURATION:
        return duration_parse(str_of(text), value) || refuse(flag, text, "a duration like 90s or 2h", err);
    case FLAG_TEXT: *(const char **)value = text; break;
    case FLAG_TEXTS: *VEC_PUSH(arena, (text_list *)value) = text; break;
    }
    return true;
}
