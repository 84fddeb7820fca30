#include "engine/published_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/once.h"
#include "base/timestamp.h"
#include "json/writer.h"

#define SETTINGS_TIMEOUT (3 * TIME_SECOND)

static bool is_dns_name(struct str name) {
    enum { MAX_NAME = 240 };
    return str_consists_of(name, DNS_LABEL_CHARACTERS ".") && name.len > 0 && name.len <= MAX_NAME &&
           name.ptr[0] != '.';
}

bool controller_home_parse(struct arena *arena, const char *configmap, struct controller_home *home,
                           struct error *err) {
    struct str namespace, name;
    if (!str_cut(str_of(text_or(configmap, DEFAULT_CONFIGMAP)), '/', &namespace, &name) || !is_dns_name(namespace) ||
        !is_dns_name(name))
        return error_set(err, ERROR_USAGE, "--configmap: \"%s\" is not NAMESPACE/NAME, such as " DEFAULT_CONFIGMAP,
                         configmap);
    *home = (struct controller_home){.namespace = arena_str(arena, namespace),
                                     .name = arena_str(arena, name),
                                     .status_name = arena_printf(arena, "%.*s-status", STR_ARG(name))};
    return true;
}

const char *controller_settings_path(struct arena *arena, const struct controller_home *home) {
    return kube_path(arena, &kube_config_maps, home->namespace, home->name, NULL);
}

struct kube_query controller_home_query(struct arena *arena, const struct controller_home *home, const char *name) {
    return (struct kube_query){.resource = &kube_config_maps,
                               .namespace = home->namespace,
                               .field_selector = arena_printf(arena, "metadata.name=%s", name)};
}

static void decode_state(struct arena *arena, const struct json *stored, struct controller_state *state) {
    state->leader = json_text(stored, "leader");
    state->version = json_text(stored, "version");
    state->started = json_time(stored, "started");
    state->heartbeat = json_time(stored, "heartbeat");
    state->heartbeat_lasts = MIN(json_int(stored, "heartbeatSeconds", 0), INT32_MAX) * TIME_SECOND;
    state->read_only = json_bool(stored, "readOnly");
    JSON_EACH (action, json_get(stored, "wouldHave")) *VEC_PUSH(arena, &state->would_have) = action->text;
    JSON_EACH (engine, json_get(stored, "engines"))
        *VEC_PUSH(arena, &state->engines) = (struct engine_state){.name = json_text(engine, "name"),
                                                                  .summary = json_text(engine, "summary"),
                                                                  .error = json_text(engine, "error"),
                                                                  .problem = json_text(engine, "trouble"),
                                                                  .last_pass = json_time(engine, "lastPass")};
    const struct json *settings = json_get(stored, "settings");
    state->flags = assignments_decode(arena, json_get(settings, "flags"));
    state->has_last_good = json_get(settings, "lastGood") != NULL;
    state->last_good = assignments_decode(arena, json_get(settings, "lastGood"));
    state->held_back = assignments_decode(arena, json_get(settings, "untilRestart"));
    state->seen_digest = json_text(settings, "seenDigest");
    state->seen_version = json_text(settings, "seenVersion");
    state->rejection = json_text(settings, "rejection");
    state->configmap_deleted = json_bool(settings, "configMapDeleted");
}

void controller_state_decode(struct arena *arena, const struct json *object, int64_t now,
                             struct controller_state *state) {
    struct error malformed;
    *state = (struct controller_state){.stored = json_get(object, "data")};
    decode_state(arena, json_parse(arena, str_of(json_text(object, "data.state")), &malformed), state);
    bool alive = state->heartbeat_lasts > 0 && now < state->heartbeat + state->heartbeat_lasts;
    state->presence = alive ? CONTROLLER_RUNNING : CONTROLLER_ABSENT;
}

bool controller_state_read(struct kube *kube, struct arena *arena, const char *configmap,
                           struct controller_state *state, struct error *err) {
    struct controller_home home;
    if (!controller_home_parse(arena, configmap, &home, err)) return false;
    const struct json *object =
        kube_get(kube, arena, kube_path(arena, &kube_config_maps, home.namespace, home.status_name, NULL), err);
    controller_state_decode(arena, object, clock_wall(), state);
    if (!object && err->kind == ERROR_FORBIDDEN) state->presence = CONTROLLER_UNKNOWN;
    return object || err->kind == ERROR_FORBIDDEN || err->kind == ERROR_NOT_FOUND;
}

static void encode_settings(const struct controller_state *state, struct buf *out) {
    json_write(out, "'settings':{");
    assignments_write(out, "flags", &state->flags);
    if (state->has_last_good) assignments_write(out, "lastGood", &state->last_good);
    if (state->held_back.len) assignments_write(out, "untilRestart", &state->held_back);
    json_write_nonempty(out, "seenDigest", state->seen_digest);
    json_write_nonempty(out, "seenVersion", state->seen_version);
    json_write_nonempty(out, "rejection", state->rejection);
    if (state->configmap_deleted) json_write(out, "'configMapDeleted':true");
    json_write(out, "}");
}

void controller_state_write_members(const struct controller_state *state, struct buf *out) {
    json_write(out, "'leader':%s,'version':%s,'started':%s,'heartbeat':%s,'heartbeatSeconds':%ld,'engines':[",
               state->leader, state->version, timestamp_text(state->started).text,
               timestamp_text(state->heartbeat).text, state->heartbeat_lasts / TIME_SECOND);
    VEC_EACH (engine, &state->engines) {
        json_write(out, "{'name':%s", engine->name);
        json_write_nonempty(out, "lastPass", engine->last_pass ? timestamp_text(engine->last_pass).text : "");
        json_write_nonempty(out, "summary", engine->summary);
        json_write_nonempty(out, "error", engine->error);
        json_write_nonempty(out, "trouble", engine->problem);
        json_write(out, "}");
    }
    json_write(out, "]");
    if (state->read_only) {
        json_write(out, "'readOnly':true");
        json_write_texts(out, "wouldHave", &state->would_have);
    }
    encode_settings(state, out);
}

/* What a read-only controller only pretended is kept apart, so that no successor builds on it. */
static struct short_text memory_key(const char *engine, bool read_only) {
    return short_printf("%s-%s", engine, read_only ? "preview" : "memory");
}

const char *controller_state_memory(const struct controller_state *state, const char *engine) {
    return json_text(state->stored, memory_key(engine, state->read_only && state->presence == CONTROLLER_RUNNING).text);
}

void controller_state_encode(const struct controller_state *state, struct buf *out) {
    struct buf text = {0};
    json_write(&text, "{");
    controller_state_write_members(state, &text);
    json_write(&text, "}");
    json_write(out, "{'state':%s", buf_text(&text));
    VEC_EACH (engine, &state->engines)
        json_write_nonempty(out, memory_key(engine->name, state->read_only).text, engine->memory);
    json_write(out, "}");
    buf_release(&text);
}

const struct engine_state *controller_state_engine(const struct controller_state *state, const char *name) {
    VEC_EACH (engine, &state->engines)
        if (state->presence == CONTROLLER_RUNNING && text_equal(engine->name, name)) return engine;
    return NULL;
}

/* Returns NULL for a ConfigMap that is missing or cannot be read. Once one has timed out, no other is asked for. */
static const struct json *peek(struct kube *kube, struct arena *arena, const char *namespace, const char *name,
                               struct error *err) {
    if (err->kind && err->kind != ERROR_NOT_FOUND && err->kind != ERROR_FORBIDDEN) return NULL;
    struct kube_request request = {.path = kube_path(arena, &kube_config_maps, namespace, name, NULL),
                                   .timeout = SETTINGS_TIMEOUT};
    return kube_call(kube, arena, &request, err);
}

/* Leaves out what a later release added, and what only the controller's own process can use. */
static assignments portable(struct arena *arena, const assignments *list, const assignments *overridden) {
    assignments kept = {0};
    VEC_EACH (entry, list) {
        const struct setting *setting = setting_find(entry->name);
        bool is_local = setting && setting->traits & FLAG_ONLY && setting != &setting_table[SETTING_ID_node_groups];
        /* The key `settings` holds the list of node groups, and would win over --nodes. */
        bool is_overridden = assignments_get(overridden, entry->name) ||
                             (text_equal(entry->name, "settings") && assignments_get(overridden, "nodes"));
        if (setting && !is_local && !is_overridden) *VEC_PUSH(arena, &kept) = *entry;
    }
    return kept;
}

const struct settings *controller_settings_resolve(const struct controller_state *state, const struct json *object,
                                                   const assignments *own_flags, struct error *problem) {
    static const assignments none;
    if (!own_flags) own_flags = &none;
    struct arena arena = {0};
    assignments data = assignments_decode(&arena, json_get(object, "data")),
                flags = portable(&arena, &state->flags, &none);
    *problem = (struct error){0};
    const struct settings *settings = object ? settings_build(&flags, &data, problem) : NULL;
    if (!settings) data = assignments_copy(&arena, &state->last_good);
    settings_release(settings);
    VEC_EACH (held, &state->held_back)
        if (state->presence == CONTROLLER_RUNNING) assignments_put(&arena, &data, held->name, held->value);

    data = portable(&arena, &data, own_flags);
    flags = portable(&arena, &flags, own_flags);
    VEC_EACH (flag, own_flags) *VEC_PUSH(&arena, &flags) = *flag;
    settings = settings_build(&flags, &data, problem);
    arena_release(&arena);
    return settings;
}

const struct settings *controller_settings_read(struct kube *kube, const char *configmap, const assignments *own_flags,
                                                struct error *err) {
    struct arena arena = {0};
    struct controller_home home;
    if (!controller_home_parse(&arena, configmap, &home, err)) return NULL;
    static _Thread_local struct once warned; /* A command that watches reads them again and again. */
    struct error unread = {0}, problem;
    struct controller_state state;
    controller_state_decode(&arena, peek(kube, &arena, home.namespace, home.status_name, &unread), clock_wall(),
                            &state);
    const struct json *object = peek(kube, &arena, home.namespace, home.name, &unread);
    if (unread.kind) log_debug("the controller's settings: %s", unread.message);
    const struct settings *settings = controller_settings_resolve(&state, object, own_flags, &problem);
    if (!settings)
        error_fill(err, ERROR_USAGE, "with the controller's settings, %s; override that one too", problem.message);
    else if (problem.kind && !state.has_last_good)
        once_warn(&warned, "ignoring the ConfigMap %s/%s, which is bad: %s", home.namespace, home.name,
                  problem.message);
    arena_release(&arena);
    return settings;
}
