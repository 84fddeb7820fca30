#include "controller/config.h"

/* Builds a candidate, and only then lets go of what is in force. Returns CONFIG_REJECTED with err filled. */
static enum config_outcome adopt(struct config *config, const assignments *data, struct error *err) {
    const struct settings *before = config->settings, *after = settings_rebuild(before, config->flags, data, err);
    if (!after) return CONFIG_REJECTED;
    bool same = before && settings_equal(before, after) &&
                text_equal(assignments_digest(&before->held_back).text, assignments_digest(&after->held_back).text);
    config->settings = same ? before : after;
    settings_release(same ? after : before);

    arena_release(&config->last_good_arena);
    assignments copy = assignments_copy(&config->last_good_arena, data);
    config->last_good = (assignments){0};
    VEC_EACH (entry, &copy)
        if (!assignment_is_comment(entry)) *VEC_PUSH(&config->last_good_arena, &config->last_good) = *entry;
    return same ? CONFIG_UNCHANGED : CONFIG_CHANGED;
}

enum config_outcome config_observe(struct config *config, const assignments *data, const char *version) {
    struct short_text digest = data ? assignments_digest(data) : short_printf("absent");
    config->seen_version = short_printf("%s", version);
    if (text_equal(digest.text, config->seen_digest.text)) return CONFIG_UNCHANGED;
    config->seen_digest = digest;
    config->rejection = (struct error){0};
    config->deleted = !data && config->last_good.len;
    if (!data) return config->deleted ? CONFIG_DELETED : CONFIG_UNCHANGED;

    struct error err = {0};
    enum config_outcome outcome = adopt(config, data, &err);
    if (outcome == CONFIG_REJECTED) config->rejection = err;
    return outcome;
}

bool config_start(struct config *config, const assignments *flags, const assignments *data, const char *version,
                  const assignments *stored, struct error *err) {
    static const assignments nothing;
    *config = (struct config){.flags = flags};
    if (!data || adopt(config, data, err) == CONFIG_REJECTED) {
        struct error unfit;
        /* What is stored may not suit the flags that we were started with this time. */
        bool fell_back = stored && adopt(config, stored, &unfit) != CONFIG_REJECTED;
        if (!fell_back && (data || adopt(config, &nothing, err) == CONFIG_REJECTED)) return false;
    }
    config_observe(config, data, version);
    return true;
}

void config_release(struct config *config) {
    settings_release(config->settings);
    arena_release(&config->last_good_arena);
}

void config_report(const struct config *config, struct arena *arena, struct controller_state *state) {
    VEC_EACH (flag, config->flags) {
        const struct setting *setting = setting_find(flag->name);
        const char *earlier = setting->type == SETTING_LINES ? assignments_get(&state->flags, flag->name) : NULL;
        const char *value = earlier ? arena_printf(arena, "%s\n%s", earlier, flag->value) : flag->value;
        assignments_put(arena, &state->flags, flag->name, setting_is_secret(setting, value) ? SETTING_MASK : value);
    }
    state->has_last_good = true;
    state->last_good = config->last_good;
    state->held_back = config->settings->held_back;
    state->seen_digest = config->seen_digest.text;
    state->seen_version = config->seen_version.text;
    state->rejection = config->rejection.message;
    state->configmap_deleted = config->deleted;
}
