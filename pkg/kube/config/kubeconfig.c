#include "kube/config/kubeconfig.h"

#include "base/file.h"
#include "base/map.h"
#include "json/yaml.h"

/* The fields that are read. Unknown ones are tolerated, as kubectl tolerates them. */
static const struct section_names {
    const char *list, *member;
    const char *texts, *flags, *lists, *mappings;
} sections[KUBECONFIG_SECTIONS] = {
    [KUBECONFIG_CLUSTERS] = {"clusters", "cluster",
                             "server,tls-server-name,certificate-authority,certificate-authority-data,proxy-url",
                             "insecure-skip-tls-verify,disable-compression", "extensions"},
    [KUBECONFIG_USERS] = {"users", "user",
                          "client-certificate,client-certificate-data,client-key,client-key-data,token,tokenFile,"
                          "username,password,as,as-uid,exec.command,exec.apiVersion,exec.interactiveMode",
                          "exec.provideClusterInfo", "as-groups,exec.args,exec.env", "exec,as-user-extra"},
    [KUBECONFIG_CONTEXTS] = {"contexts", "context", "cluster,user,namespace"},
};

/* JSON_STRING stands for any scalar. An absent value passes. */
static bool expect(const struct json *value, const char *name, enum json_type type, struct error *err) {
    static const char *const wanted[] = {
        [JSON_BOOL] = "true or false", [JSON_STRING] = "text", [JSON_ARRAY] = "a list", [JSON_OBJECT] = "a mapping"};
    if (!value || value->type == JSON_NULL || value->type == type || (type == JSON_STRING && value->type < JSON_ARRAY))
        return true;
    return error_set(err, ERROR_INVALID, "line %d: %s must be %s", value->line, name, wanted[type]);
}

static bool expect_fields(const struct json *fields, const char *paths, enum json_type type, struct error *err) {
    struct str rest = str_of(paths), path;
    while (paths && str_next(&rest, ',', &path)) {
        struct short_text name = short_printf("%.*s", STR_ARG(path));
        if (!expect(json_at(fields, name.text), name.text, type, err)) return false;
    }
    return true;
}

static bool check_item(const struct section_names *section, const struct json *item, struct error *err) {
    const struct json *fields = json_get(item, section->member);
    return expect(item, short_printf("each item of %s", section->list).text, JSON_OBJECT, err) &&
           expect(json_get(item, "name"), "name", JSON_STRING, err) &&
           expect(fields, section->member, JSON_OBJECT, err) &&
           expect_fields(fields, section->mappings, JSON_OBJECT, err) &&
           expect_fields(fields, section->texts, JSON_STRING, err) &&
           expect_fields(fields, section->flags, JSON_BOOL, err) &&
           expect_fields(fields, section->lists, JSON_ARRAY, err);
}

static bool add_section(struct arena *arena, struct kubeconfig *config, enum kubeconfig_section which, const char *file,
                        const struct json *document, struct error *err) {
    const struct section_names *section = &sections[which];
    const struct json *list = json_get(document, section->list);
    struct map earlier = {0}, here = {0};
    VEC_EACH (entry, &config->sections[which]) map_put(&earlier, entry->name, config);
    bool ok = expect(list, section->list, JSON_ARRAY, err);
    for (const struct json *item = json_first(list); ok && item; item = item->next) {
        const char *name = json_text(item, "name");
        ok = check_item(section, item, err);
        if (ok && map_put(&here, name, config))
            ok = error_set(err, ERROR_INVALID, "line %d: the %s \"%s\" is defined twice; remove or rename one",
                           item->line, section->member, name);
        if (ok && !map_get(&earlier, name))
            *VEC_PUSH(arena, &config->sections[which]) =
                (struct kubeconfig_entry){.name = name, .file = file, .fields = json_get(item, section->member)};
    }
    map_release(&earlier);
    map_release(&here);
    return ok;
}

static bool check_document(const struct json *document, struct error *err) {
    const struct json *kind = json_get(document, "kind");
    if (kind && *kind->text && !text_equal(kind->text, "Config"))
        return error_set(err, ERROR_INVALID, "line %d: its kind is %s, and a kubeconfig's is Config", kind->line,
                         kind->text);
    return expect(document, "a kubeconfig", JSON_OBJECT, err) &&
           expect_fields(document, "current-context", JSON_STRING, err);
}

bool kubeconfig_add(struct arena *arena, struct kubeconfig *config, const char *file, struct str text,
                    struct error *err) {
    const struct json *document = yaml_parse(arena, text, err);
    bool ok = document && check_document(document, err);
    for (int section = 0; ok && section < KUBECONFIG_SECTIONS; section++)
        ok = add_section(arena, config, section, file, document, err);
    if (!ok) return error_wrap(err, "kubeconfig %s", file);
    config->current_context = text_or(config->current_context, json_text(document, "current-context"));
    config->found = true;
    return true;
}

static bool add_file(struct arena *arena, struct kubeconfig *config, const char *file, bool required,
                     struct error *err) {
    struct str text;
    if (file_read(arena, file, YAML_MAX_BYTES, &text, err)) return kubeconfig_add(arena, config, file, text, err);
    return (err->kind == ERROR_NOT_FOUND && !required) || error_set(err, ERROR_INVALID, "kubeconfig: %s", err->message);
}

bool kubeconfig_load(struct arena *arena, const char *path, struct kubeconfig *config, struct error *err) {
    const char *list = getenv("KUBECONFIG");
    *config = (struct kubeconfig){.searched = text_or(path, list)};
    if (!text_empty(path)) return add_file(arena, config, path, true, err);
    if (text_empty(list)) {
        config->searched = arena_printf(arena, "%s/.kube/config", text_or(getenv("HOME"), ""));
        return add_file(arena, config, config->searched, false, err);
    }
    struct str rest = str_of(list), file;
    while (str_next(&rest, ':', &file))
        if (file.len && !add_file(arena, config, arena_str(arena, file), false, err)) return false;
    return true;
}

bool kubeconfig_find(const struct kubeconfig *config, enum kubeconfig_section section, const char *name,
                     struct kubeconfig_entry *entry, struct error *err) {
    *entry = (struct kubeconfig_entry){0};
    if (text_empty(name)) return true;
    struct suggestion nearest = {.typed = str_of(name)};
    VEC_EACH (candidate, &config->sections[section]) {
        suggestion_offer(&nearest, candidate->name);
        if (!text_equal(candidate->name, name)) continue;
        *entry = *candidate;
        return true;
    }
    error_set(err, ERROR_INVALID, "kubeconfig %s has no %s \"%s\"", config->searched, sections[section].member, name);
    return nearest.best ? error_hint(err, "did you mean \"%s\"?", nearest.best)
                        : error_hint(err, "`kubectl config get-%s` lists them", sections[section].list);
}

const char *kubeconfig_path(struct arena *arena, const struct kubeconfig_entry *entry, const char *path) {
    if (!*path || *path == '/') return arena_text(arena, path);
    const char *slash = strrchr(entry->file, '/');
    return arena_printf(arena, "%.*s%s", slash ? (int)(slash - entry->file) + 1 : 0, entry->file, path);
}

bool kubeconfig_blame(const struct kubeconfig_entry *entry, const char *field, struct error *err) {
    const struct json *value = json_at(entry->fields, field);
    if (value) return error_wrap(err, "kubeconfig %s: line %d: %s", entry->file, value->line, field);
    return entry->file ? error_wrap(err, "kubeconfig %s: \"%s\"", entry->file, entry->name) : false;
}

text_list kubeconfig_names(struct arena *arena, const char *path, enum kubeconfig_section section) {
    struct kubeconfig config;
    struct error ignored;
    text_list names = {0};
    if (kubeconfig_load(arena, path, &config, &ignored))
        VEC_EACH (entry, &config.sections[section]) *VEC_PUSH(arena, &names) = entry->name;
    return names;
}
