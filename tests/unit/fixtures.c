#include "fixtures.h"

struct arena fixtures;
static VEC(const struct settings *) built;

int fixtures_release(UNUSED void **state) {
    VEC_EACH (settings, &built) settings_release(*settings);
    memset(&built, 0, sizeof built);
    arena_release(&fixtures);
    return 0;
}

const struct json *fixture_json(const char *text) {
    char *copy = arena_str(&fixtures, str_of(text));
    for (char *quote = copy; (quote = strchr(quote, '\''));) *quote = '"';
    struct error err = {0};
    const struct json *json = json_parse(&fixtures, str_of(copy), &err);
    assert_string_equal(err.message, "");
    return json;
}

void *fixture_record(size_t size, record_decoder *decode, void *context, const char *text) {
    const struct cache_source source = {.record_size = size, .decode = decode, .context = context};
    void *record = record_decode_whole(&fixtures, &source, fixture_json(text));
    assert_non_null(record);
    return record;
}

assignments fixture_assignments(const char *text) {
    assignments list = {0};
    for (struct str rest = str_of(text), word, name, value; str_next(&rest, ' ', &word);) {
        str_strip_prefix(&word, "--");
        if (!str_cut(word, '=', &name, &value)) value = str_of("true");
        if (name.len)
            *VEC_PUSH(&fixtures, &list) = (struct assignment){arena_str(&fixtures, name), arena_str(&fixtures, value)};
    }
    return list;
}

const struct settings *fixture_settings(const char *flags) {
    assignments list = fixture_assignments(flags);
    struct error err = {0};
    const struct settings *settings = settings_build(&list, NULL, &err);
    assert_string_equal(err.message, "");
    *VEC_PUSH(&fixtures, &built) = settings;
    return settings;
}
