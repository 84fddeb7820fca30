/* The first byte picks a setting and the rest is its value, whose canonical spelling must mean the same. */
#include "settings/settings.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    if (!input.len) return;
    size_t id = (unsigned char)input.ptr[0] % SETTING_COUNT;
    struct assignment assignment = {setting_table[id].name,
                                    arena_str(arena, (struct str){input.ptr + 1, input.len - 1})};
    const assignments given = {&assignment, 1};
    const struct settings *first = settings_build(&given, NULL, err);
    settings_release(settings_build(NULL, &given, err));
    if (first && setting_table[id].type != SETTING_LINES) {
        assignment.value = first->texts[id];
        const struct settings *second = settings_build(&given, NULL, err);
        MUST(second && settings_equal(first, second));
        settings_release(second);
    }
    settings_release(first);
}
