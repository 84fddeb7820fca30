/* Builds the settings in force from their layers. */
#include <stdatomic.h>

#include "settings/rules.h"

static bool assign(struct settings *settings, const struct setting *setting, const char *text,
                   enum setting_source source, struct error *err) {
    size_t id = (size_t)(setting - setting_table);
    void *value = (char *)settings + setting->offset;
    /* Lines add up within one layer, and replace those of the layers below. */
    if (setting->type == SETTING_LINES && settings->sources[id] != source) *(text_list *)value = (text_list){0};
    settings->texts[id] = setting_parse(setting, text, &settings->arena, value, err);
    settings->sources[id] = source;
    return settings->texts[id] || error_wrap(err, "%s%s", source == FROM_FLAG ? "--" : "", setting->name);
}

static bool assign_layer(struct settings *settings, const assignments *layer, enum setting_source source,
                         struct error *err) {
    for (size_t i = 0; layer && i < layer->len; i++) {
        const struct assignment *assignment = &layer->items[i];
        if (source == FROM_CONFIGMAP && assignment_is_comment(assignment)) continue;
        const struct setting *setting = setting_find(assignment->name);
        if (!setting) return setting_refuse_name(assignment->name, err);
        if (source == FROM_CONFIGMAP && text_equal(setting->name, "nodes"))
            return error_set(err, ERROR_INVALID,
                             "nodes is no key of the ConfigMap; use `reconfigure --nodes MIN:MAX:NAME`, which edits "
                             "the list in the key settings");
        if (source == FROM_CONFIGMAP && setting->traits & FLAG_ONLY)
            return error_set(err, ERROR_INVALID, "%s cannot be set in the ConfigMap; give it to `run` as the flag --%s",
                             setting->name, setting->name);
        if (!assign(settings, setting, assignment->value, source, err)) return false;
    }
    return true;
}

static bool same_value(const struct settings *a, const struct settings *b, size_t id) {
    const struct setting *setting = &setting_table[id];
    if (setting->type != SETTING_CPU && setting->type != SETTING_MEMORY) return text_equal(a->texts[id], b->texts[id]);
    return memcmp((const char *)a + setting->offset, (const char *)b + setting->offset, sizeof(int64_t)) == 0;
}

static bool keep_start_only(struct settings *settings, const struct settings *running, struct error *err) {
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        if (!(setting->traits & START_ONLY) || same_value(settings, running, id)) continue;
        if (setting->type == SETTING_LINES) *(text_list *)((char *)settings + setting->offset) = (text_list){0};
        if (!assign(settings, setting, running->texts[id], running->sources[id], err)) return false;
        assignments_put(&settings->arena, &settings->held_back, setting->name, settings->texts[id]);
    }
    return true;
}

const struct settings *settings_rebuild(const struct settings *running, const assignments *flags,
                                        const assignments *data, struct error *err) {
    struct settings *settings = HEAP_NEW(struct settings);
    settings->references = 1;
    bool ok = true;
    for (size_t id = 0; ok && id < SETTING_COUNT; id++)
        ok = assign(settings, &setting_table[id], setting_table[id].fallback, FROM_DEFAULT, err);
    /* The settings must be valid both now, with start-only values held back, and after a restart. */
    ok = ok && assign_layer(settings, flags, FROM_FLAG, err) && assign_layer(settings, data, FROM_CONFIGMAP, err) &&
         settings_check_whole(settings, err) &&
         (!running || (keep_start_only(settings, running, err) && settings_check_whole(settings, err)));
    if (ok) return settings;
    err->kind = ERROR_INVALID;
    settings_release(settings);
    return NULL;
}

const struct settings *settings_build(const assignments *flags, const assignments *data, struct error *err) {
    return settings_rebuild(NULL, flags, data, err);
}

const struct settings *settings_retain(const struct settings *settings) {
    ((struct settings *)settings)->references++;
    return settings;
}

void settings_release(const struct settings *settings) {
    struct settings *owned = (struct settings *)settings;
    if (!owned || --owned->references > 0) return;
    arena_release(&owned->arena);
    free(owned);
}

bool settings_equal(const struct settings *a, const struct settings *b) {
    for (size_t id = 0; id < SETTING_COUNT; id++)
        if (!same_value(a, b, id)) return false;
    return true;
}
