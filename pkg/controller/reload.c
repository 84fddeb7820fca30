#include "controller/reload.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/program.h"
#include "base/task.h"
#include "engine/engine.h"

static const struct metric reloads = {.name = "reconfigurations_total",
                                      .help = "Edits of the ConfigMap, by what became of them.",
                                      .type = METRIC_COUNTER,
                                      .labels = {"result"}};
static const struct metric rejected = {
    .name = "settings_rejected", .help = "1 while the ConfigMap holds a bad edit.", .type = METRIC_GAUGE};

struct config_map {
    struct record meta;
    assignments data;
};

static bool decode_config_map(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    ((struct config_map *)record)->data = assignments_decode(arena, json_get(object, "data"));
    return true;
}

static void apply_process_settings(const struct reload *reload) {
    static const char *const levels[] = {
        [LOG_ERROR] = "error", [LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    const struct settings *settings = reload->config.settings;
    enum log_level level = LOG_ERROR;
    while (level < LOG_DEBUG && (reload->verbose || !text_equal(levels[level], settings->log_level))) level++;
    log_configure(text_equal(settings->log_format, "json") ? LOG_JSON : LOG_TEXT, level);
    kube_set_rate_limit(reload->kube, settings->kube_api_qps, settings->kube_api_burst);
}

static void log_changes(const struct settings *before, const struct settings *after) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!text_equal(before->texts[id], after->texts[id]))
            log_info("%s changed from \"%s\" to \"%s\"", setting_table[id].name, setting_shown(before, id),
                     setting_shown(after, id));
    VEC_EACH (held, &after->held_back)
        log_warning("%s can change only at start; it stays \"%s\" until the controller restarts", held->name,
                    held->value);
}

static void warn_of_overridden_flags(const struct config *config) {
    struct error none;
    const struct settings *flagged = settings_build(config->flags, NULL, &none);
    for (enum setting_id id = 0; flagged && id < SETTING_COUNT; id++)
        if (flagged->sources[id] == FROM_FLAG && !text_equal(flagged->texts[id], config->settings->texts[id]))
            log_warning("the ConfigMap sets %s to \"%s\", which wins over the flag", setting_table[id].name,
                        config->settings->texts[id]);
    settings_release(flagged);
}

static void report_outcome(const struct reload *reload, enum config_outcome outcome) {
    const struct controller_home *home = &reload->home;
    metric_add(&reloads, outcome == CONFIG_CHANGED, "accepted");
    metric_add(&reloads, outcome == CONFIG_REJECTED, "rejected");
    metric_set(&rejected, reload->config.rejection.kind != ERROR_NONE);
    if (outcome == CONFIG_DELETED)
        log_warning("the ConfigMap %s/%s was deleted; its last good settings stay in force until it is created again",
                    home->namespace, home->name);
}

static bool start_config(struct reload *reload, struct arena *arena, const struct reload_options *options,
                         struct error *err) {
    const struct controller_home *home = &reload->home;
    const struct json *object = kube_get(reload->kube, arena, controller_settings_path(arena, home), err);
    bool goes_without = err->kind == ERROR_NOT_FOUND || (err->kind == ERROR_FORBIDDEN && !options->must_be_readable);
    if (!object && !goes_without) return false;
    struct controller_state stored;
    if (!controller_state_read(reload->kube, arena, options->configmap, &stored, err)) return false;
    if (*stored.rejection) once_is_news(&reload->rejection_event, stored.seen_digest);

    assignments data = assignments_decode(arena, json_get(object, "data"));
    if (config_start(&reload->config, options->flags, object ? &data : NULL,
                     json_text(object, "metadata.resourceVersion"), stored.has_last_good ? &stored.last_good : NULL,
                     err))
        return true;
    error_prefix(err, "ConfigMap %s/%s", home->namespace, home->name);
    return error_hint(err, "correct it with `%s reconfigure`", program_name());
}

bool reload_open(struct reload *reload, struct kube *kube, struct arena *arena, const struct reload_options *options,
                 struct error *err) {
    *reload = (struct reload){.kube = kube, .verbose = options->verbose};
    if (!controller_home_parse(arena, options->configmap, &reload->home, err)) return false;
    struct arena scratch = {0};
    bool started = start_config(reload, &scratch, options, err);
    arena_release(&scratch);
    if (!started) return false;

    const struct config *config = &reload->config;
    apply_process_settings(reload);
    report_outcome(reload, config->rejection.kind ? CONFIG_REJECTED
                           : config->deleted      ? CONFIG_DELETED
                                                  : CONFIG_UNCHANGED);
    if (config->rejection.kind)
        log_warning("starting with the last good settings, since the ConfigMap is bad: %s", config->rejection.message);
    warn_of_overridden_flags(config);
    if (!options->watch) return true;

    struct cache_source source = {.query = controller_home_query(arena, &reload->home, reload->home.name),
                                  .record_size = sizeof(struct config_map),
                                  .decode = decode_config_map};
    reload->cache = cache_open(kube, &source, true);
    cache_subscribe(reload->cache, cache_wake_task, task_current());
    return true;
}

static void report_rejection(struct reload *reload, const struct config_map *map, struct events *events) {
    const struct config *config = &reload->config;
    if (once_is_news(&reload->rejection_event, config->rejection.kind ? config->seen_digest.text : NULL) && map)
        events_post(events, &kube_config_maps, &map->meta, EVENT_WARNING, "FailedToBeLoaded",
                    "%s; the last good settings stay in force", config->rejection.message);
}

bool reload_step(struct reload *reload, struct events *events) {
    struct error err = {0};
    if (!cache_ready(reload->cache, &err)) {
        if (err.kind != ERROR_STOPPED)
            once_warn(&reload->logged, "the settings in force stay as they are: %s", err.message);
        return err.kind == ERROR_FORBIDDEN;
    }
    once_clear(&reload->logged);
    double began = clock_seconds();
    const struct config_map *map = cache_get(reload->cache, reload->home.namespace, reload->home.name);
    const struct settings *before = settings_retain(reload->config.settings);
    enum config_outcome outcome =
        config_observe(&reload->config, map ? &map->data : NULL, map ? map->meta.version : "");
    if (outcome == CONFIG_CHANGED) {
        apply_process_settings(reload);
        log_changes(before, reload->config.settings);
    }
    report_outcome(reload, outcome);
    if (events) report_rejection(reload, map, events);
    settings_release(before);
    record_release(map);
    engine_step_done("controller", "reconfigure", began);
    return true;
}

void reload_close(struct reload *reload) {
    cache_close(reload->cache);
    config_release(&reload->config);
}
