/* Reads a controller's configuration, and prints it. */
#include "cli/reconfigure/reconfigure.h"

#include "base/log.h"
#include "cli/table.h"
#include "json/writer.h"

bool configuration_read(struct configuration *configuration, struct invocation *call, struct error *err) {
    struct arena *arena = &call->arena;
    struct controller_home *home = &configuration->home;
    *configuration = (struct configuration){.call = call};
    if (!controller_home_parse(arena, call->shared.configmap, home, err) || !invocation_kube(call, err)) return false;
    const struct json *object = kube_get(call->kube, arena, controller_settings_path(arena, home), err);
    if ((!object && err->kind != ERROR_NOT_FOUND) ||
        !controller_state_read(call->kube, arena, call->shared.configmap, &configuration->controller, err))
        return false;
    configuration->version = object ? json_text(object, "metadata.resourceVersion") : NULL;
    configuration->data =
        object ? assignments_decode(arena, json_get(object, "data")) : configuration->controller.last_good;
    return true;
}

/* Unlike the settings that a command decides with, these include the controller's paths and addresses. */
static const struct settings *settings_in_force(const struct configuration *configuration, struct error *err) {
    const struct controller_state *controller = &configuration->controller;
    if (controller->presence == CONTROLLER_RUNNING) {
        if (*controller->rejection)
            log_warning("the ConfigMap was rejected, so these are the last good settings: %s", controller->rejection);
        if (controller->configmap_deleted) log_warning("the ConfigMap was deleted; these are its last good settings");
    } else {
        log_warning("%s; these are the settings that one would start with",
                    controller->presence == CONTROLLER_ABSENT ? "no controller is running"
                                                              : "you may not read the controller's state");
        const struct settings *settings = settings_build(&controller->flags, &configuration->data, err);
        if (settings) return settings;
        log_warning("the ConfigMap is bad, and is left out: %s", err->message);
    }
    struct arena *arena = &configuration->call->arena;
    assignments data = assignments_copy(arena, &controller->last_good);
    VEC_EACH (held, &controller->held_back) assignments_put(arena, &data, held->name, held->value);
    const struct settings *settings = settings_build(&controller->flags, &data, err);
    if (!settings) error_prefix(err, "the settings of the controller, version %s", controller->version);
    return settings;
}

static bool is_held_back(const struct configuration *configuration, const struct setting *setting) {
    const struct controller_state *controller = &configuration->controller;
    return controller->presence == CONTROLLER_RUNNING && assignments_get(&controller->held_back, setting->name);
}

static const char *note_on(const struct configuration *configuration, const struct setting *setting) {
    const struct controller_state *controller = &configuration->controller;
    if (is_held_back(configuration, setting)) {
        const char *next = assignments_get(&controller->last_good, setting->name);
        if (!next) next = text_or(assignments_get(&controller->flags, setting->name), setting->fallback);
        return arena_printf(&configuration->call->arena, "becomes \"%s\" at the next start", next);
    }
    return setting->traits & FLAG_ONLY ? "flag only" : setting->traits & START_ONLY ? "read at start" : "";
}

static bool is_asked_for(const struct settings *settings, enum setting_id id, const text_list *names) {
    VEC_EACH (name, names)
        if (text_equal(*name, setting_table[id].name)) return true;
    return !names->len && (!(setting_table[id].traits & NO_EFFECT) || settings->sources[id] != FROM_DEFAULT);
}

static void print_settings(const struct configuration *configuration, const struct settings *settings,
                           const text_list *names) {
    static const struct column columns[] = {{.title = "SETTING"},
                                            {.title = "VALUE"},
                                            {.title = "SOURCE"},
                                            {.title = "NOTE"},
                                            {.title = "DEFAULT", .wide_only = true},
                                            {.title = "MEANING", .wide_only = true}};
    struct invocation *call = configuration->call;
    bool as_items = output_is_document(call->output);
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = call->output,
                          .no_headers = call->shared.no_headers};
    struct item_printer printer = {.format = call->output};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (!is_asked_for(settings, id, names)) continue;
        const struct setting *setting = &setting_table[id];
        const char *value = setting_shown(settings, id), *source = setting_source_name(settings->sources[id]);
        const char *note = note_on(configuration, setting);
        if (is_held_back(configuration, setting)) source = "start";
        if (as_items) {
            item_printer_add(
                &printer, str_of(json_format(&call->arena, "{'name':%s,'value':%s,'source':%s,'note':%s,'default':%s}",
                                             setting->name, value, source, note, setting->fallback)));
            continue;
        }
        const char *const cells[] = {setting->name, value, source, note, setting->fallback, setting->help};
        for (size_t i = 0; i < COUNT(cells); i++)
            table_add_coloured(&table, settings->sources[id] == FROM_DEFAULT ? COLOUR_NONE : COLOUR_BOLD, cells[i]);
    }
    if (as_items)
        item_printer_finish(&printer);
    else
        table_print(&table);
}

bool configuration_show(const struct configuration *configuration, const text_list *names, struct error *err) {
    const struct settings *settings = settings_in_force(configuration, err);
    if (!settings) return false;
    print_settings(configuration, settings, names);
    settings_release(settings);
    return true;
}
