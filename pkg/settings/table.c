#include "settings/rules.h"

const struct setting setting_table[SETTING_COUNT] = {
#define SETTING(TYPE, field, ...)                                                                                      \
    {__VA_ARGS__, .section = SECTION, .type = SETTING_##TYPE, .offset = offsetof(struct settings, field)},
#include "settings/all.def"
#undef SETTING
};

const struct setting *setting_find(const char *name) {
    for (size_t id = 0; id < SETTING_COUNT; id++)
        if (text_equal(setting_table[id].name, name)) return &setting_table[id];
    return NULL;
}

const char *setting_source_name(enum setting_source source) {
    static const char *const names[] = {
        [FROM_DEFAULT] = "default", [FROM_FLAG] = "flag", [FROM_CONFIGMAP] = "configmap"};
    return names[source];
}

bool setting_is_secret(const struct setting *setting, const char *value) {
    /* An address may carry a password. */
    return *value && (setting->traits & SECRET || (setting->traits & FLAG_ONLY && strpbrk(value, "@?")));
}

const char *setting_shown(const struct settings *settings, enum setting_id id) {
    return setting_is_secret(&setting_table[id], settings->texts[id]) ? SETTING_MASK : settings->texts[id];
}

const char *setting_nearest(const char *name) {
    struct suggestion nearest = {.typed = str_of(name)};
    for (size_t id = 0; id < SETTING_COUNT; id++) suggestion_offer(&nearest, setting_table[id].name);
    return nearest.best;
}

bool setting_refuse_name(const char *name, struct error *err) {
    const char *reason = setting_unsupported_reason(name), *nearest = setting_nearest(name);
    if (reason) return error_set(err, ERROR_INVALID, "%s is not supported: %s", name, reason);
    if (nearest) return error_set(err, ERROR_INVALID, "unknown setting \"%s\" (did you mean %s?)", name, nearest);
    return error_set(err, ERROR_INVALID, "unknown setting \"%s\" (a key that begins with _ is a comment)", name);
}
