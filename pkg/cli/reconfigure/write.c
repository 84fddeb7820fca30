/* Writes a controller's ConfigMap, and waits for its answer. */
#include "cli/reconfigure/reconfigure.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "engine/wait.h"
#include "kube/namespace.h"
#include "kube/update.h"
#include "settings/edit.h"
#include "json/writer.h"

/* Covers a controller that is starting, and a change of leader. */
#define ABSENCE_PATIENCE (5 * TIME_SECOND)

static bool is_valid(const struct configuration *configuration, const assignments *data, struct error *err) {
    const struct settings *settings = settings_build(&configuration->controller.flags, data, err);
    settings_release(settings);
    return settings != NULL;
}

static bool validate(const struct configuration *configuration, const assignments *data, struct error *err) {
    if (is_valid(configuration, data, err)) return true;
    /* The fault is the ConfigMap's own if it is bad without this edit, and the edit is good by itself. */
    struct error ignored;
    assignments changes = changes_between(&configuration->call->arena, &configuration->data, data);
    assignments edit_alone = changes_apply(&configuration->call->arena, &(assignments){0}, &changes);
    if (!is_valid(configuration, &configuration->data, &ignored) && is_valid(configuration, &edit_alone, &ignored))
        return error_hint(err,
                          "the ConfigMap holds that already, so correct it or remove it (KEY-) in the same command");
    return error_hint(err, "nothing was changed");
}

static const struct json *send_data(const struct configuration *configuration, const assignments *data,
                                    struct error *err) {
    struct invocation *call = configuration->call;
    struct arena *arena = &call->arena;
    const struct controller_home *home = &configuration->home;
    assignments changes = configuration->version ? changes_between(arena, &configuration->data, data) : *data;
    struct buf text = {0};
    json_write(&text, "{'metadata':{'name':%s", home->name);
    json_write_nonempty(&text, "resourceVersion", configuration->version);
    json_write(&text, "}");
    assignments_write(&text, "data", &changes);
    json_write(&text, "}");
    const char *body = arena_take(arena, &text);
    if (configuration->version)
        return kube_patch(call->kube, arena, controller_settings_path(arena, home), KUBE_MERGE_PATCH, body, err);
    struct kube_request request = {
        .method = "POST", .path = kube_path(arena, &kube_config_maps, home->namespace, NULL, NULL), .body = body};
    return kube_create_with_namespace(call->kube, arena, home->namespace, &request, err);
}

struct edit {
    struct configuration *configuration;
    assignments changes, data;
    bool sends;
    const struct json *written;
};

static bool write_edit(void *context, struct error *err) {
    struct edit *edit = context;
    return validate(edit->configuration, &edit->data, err) &&
           (!edit->sends || (edit->written = send_data(edit->configuration, &edit->data, err)));
}

/* Reads the ConfigMap again after someone else's edit. */
static bool catch_up(void *context, struct error *err) {
    struct edit *edit = context;
    struct configuration *configuration = edit->configuration;
    assignments seen = configuration->data;
    if (!configuration_read(configuration, configuration->call, err)) return false;
    assignments theirs = changes_between(&configuration->call->arena, &seen, &configuration->data);
    VEC_EACH (other, &theirs)
        VEC_EACH (own, &edit->changes)
            if (text_equal(other->name, own->name) && !text_equal(other->value, own->value))
                return error_set(err, ERROR_CONFLICT,
                                 "someone changed %s to \"%s\" just now; nothing was changed, so look and try again",
                                 other->name, text_or(other->value, ""));
    edit->data = changes_apply(&configuration->call->arena, &configuration->data, &edit->changes);
    return true;
}

/* The value that a key has under this data, and where from. */
static const char *value_under(const struct configuration *configuration, const assignments *data, const char *name,
                               enum setting_source *source) {
    const struct setting *setting = setting_find(name);
    const char *stored = assignments_get(data, name), *flag = assignments_get(&configuration->controller.flags, name);
    *source = stored ? FROM_CONFIGMAP : flag ? FROM_FLAG : FROM_DEFAULT;
    const char *value = stored ? stored : flag ? flag : setting ? setting->fallback : "";
    return setting && setting_is_secret(setting, value) ? SETTING_MASK : value;
}

static void add_value(struct buf *out, const char *value, enum setting_source source) {
    buf_add_printable(out, str_of(text_or(value, "\"\"")));
    if (source != FROM_CONFIGMAP) buf_printf(out, " (%s)", setting_source_name(source));
}

static void print_difference(const struct configuration *configuration, const assignments *data,
                             const assignments *changes) {
    struct invocation *call = configuration->call;
    bool as_items = output_is_document(call->output);
    struct item_printer printer = {.format = call->output};
    struct buf out = {0};
    VEC_EACH (change, changes) {
        enum setting_source old_source, new_source;
        const char *old = value_under(configuration, &configuration->data, change->name, &old_source);
        const char *new = value_under(configuration, data, change->name, &new_source);
        if (as_items) {
            item_printer_add(&printer, str_of(json_format(&call->arena, "{'name':%s,'before':%s,'after':%s}",
                                                          change->name, old, new)));
            continue;
        }
        buf_add_printable(&out, str_of(change->name));
        buf_add_text(&out, ": ");
        add_value(&out, old, old_source);
        buf_add_text(&out, " -> ");
        add_value(&out, new, new_source);
        buf_add_char(&out, '\n');
    }
    if (as_items) item_printer_finish(&printer);
    output_finish(&out);
}

static void advise(const struct configuration *configuration, const assignments *changes) {
    const struct controller_state *controller = &configuration->controller;
    VEC_EACH (change, changes) {
        const struct setting *setting = setting_find(change->name);
        const char *running = assignments_get(&controller->held_back, change->name);
        bool is_undone = running && setting && text_equal(running, text_or(change->value, setting->fallback));
        if (setting && setting->traits & START_ONLY && !is_undone)
            log_warning("%s is read at start, so this takes effect when the controller restarts", setting->name);
    }
    bool adds_engine = false;
    for (struct str rest = str_of(assignments_get(changes, "engines")), name; str_next(&rest, ',', &name);)
        adds_engine |=
            name.len && !controller_state_engine(controller, short_printf("%.*s", STR_ARG(str_trim(name))).text);
    if (adds_engine && controller->presence == CONTROLLER_RUNNING)
        log_info("an engine that is new to an installed controller needs its permissions: run `%s install` again",
                 program_name());
}

bool configuration_write(struct configuration *configuration, const assignments *wanted, struct error *err) {
    struct invocation *call = configuration->call;
    assignments changes = changes_between(&call->arena, &configuration->data, wanted);
    bool sends = call->dry_run != DRY_RUN_CLIENT && (changes.len || (!configuration->version && wanted->len));
    struct edit edit = {.configuration = configuration, .changes = changes, .data = *wanted, .sends = sends};
    if (!kube_update(&(struct kube_update){.read = catch_up, .write = write_edit, .context = &edit}, err)) return false;
    print_difference(configuration, &edit.data, &changes);
    advise(configuration, &changes);
    log_info("ConfigMap %s/%s %s%s", configuration->home.namespace, configuration->home.name,
             !changes.len && !sends   ? "unchanged"
             : configuration->version ? "updated"
                                      : "created",
             call->dry_run ? " (dry run)" : "");
    configuration->data = edit.data;
    if (edit.written) configuration->version = json_text(edit.written, "metadata.resourceVersion");
    return true;
}

/* Returns false with no error while the controller has not answered. */
static bool is_accepted(const struct configuration *configuration, const struct controller_state *controller,
                        struct error *err) {
    int64_t ours = 0, seen = 0;
    str_to_int(str_of(configuration->version), &ours);
    str_to_int(str_of(controller->seen_version), &seen);
    if (controller->presence != CONTROLLER_RUNNING || seen < ours) return false;
    if (ours && !text_equal(controller->seen_digest, assignments_digest(&configuration->data).text))
        return error_set(err, ERROR_CONFLICT,
                         "a later edit replaced this one; see what is in force with `%s reconfigure`", program_name());
    if (*controller->rejection)
        return error_set(err, ERROR_INVALID, "the controller rejected it, and keeps its last good settings: %s",
                         controller->rejection);
    log_info("the controller accepted it");
    return true;
}

bool configuration_await(const struct configuration *configuration, int64_t timeout, struct error *err) {
    struct invocation *call = configuration->call;
    const struct controller_home *home = &configuration->home;
    int64_t began = clock_now();
    struct cache_wait wait = {.kube = call->kube,
                              .query = controller_home_query(&call->arena, home, home->status_name)};
    struct controller_state controller = {0};
    bool accepted;
    do {
        struct arena arena = {0};
        bool read = controller_state_read(call->kube, &arena, call->shared.configmap, &controller, err);
        if (read && controller.presence != CONTROLLER_UNKNOWN) *err = (struct error){0};
        accepted = read && is_accepted(configuration, &controller, err);
        arena_release(&arena);
        wait.deadline = began + (controller.presence == CONTROLLER_ABSENT ? MIN(timeout, ABSENCE_PATIENCE) : timeout);
    } while (!accepted && !err->kind && wait_for_change(&wait));
    wait_finish(&wait);
    if (accepted || err->kind) return accepted;
    if (controller.presence == CONTROLLER_ABSENT)
        return error_set(err, ERROR_FAILED, "the change is saved, but no controller is running to take it");
    return error_set(err, ERROR_TIMEOUT,
                     "the change is saved, but the controller has not answered in %s; see `%s status`",
                     duration_text(timeout).text, program_name());
}
