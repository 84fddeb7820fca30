#include "cli/targets.h"

#include <ctype.h>

#include "base/file.h"
#include "base/map.h"

#define FORMS "write TYPE/NAME, as in deployment/web"

static bool add_target(struct arena *arena, struct targets *targets, struct str namespace, struct str type,
                       struct str name, struct error *err) {
    if (name.len && !text_empty(targets->selector))
        return error_set(err, ERROR_USAGE, "give either names or a selector (-l), not both");
    if (name.len && targets->all_namespaces && !namespace.len)
        return error_set(err, ERROR_USAGE, "%.*s/%.*s is in one namespace; name that with -n instead of -A",
                         STR_ARG(type), STR_ARG(name));
    VEC_EACH (known, &targets->list)
        if (str_is(name, known->name) && str_is(type, known->type) && str_is(namespace, known->namespace)) return true;
    *VEC_PUSH(arena, &targets->list) = (struct target){
        .type = arena_str(arena, type), .name = arena_str(arena, name), .namespace = arena_str(arena, namespace)};
    return true;
}

static bool has_slash(struct str word) { return word.len && memchr(word.ptr, '/', word.len); }

static bool add_pair(struct arena *arena, struct targets *targets, struct str namespace, struct str word,
                     struct error *err) {
    struct str type, name;
    if (!str_cut(word, '/', &type, &name) || !type.len || !name.len || has_slash(name))
        return error_set(err, ERROR_USAGE, "\"%.*s\" does not name a workload; " FORMS, STR_ARG(word));
    return add_target(arena, targets, namespace, type, name, err);
}

static struct str take_word(struct str *line) {
    *line = str_trim(*line);
    struct str word = {line->ptr, 0};
    while (word.len < line->len && !isspace((unsigned char)word.ptr[word.len])) word.len++;
    *line = (struct str){line->ptr + word.len, line->len - word.len};
    return word;
}

/* Tells a name from the READY column ("1/1") of a table that has no types. */
static bool is_pair(struct str word) { return has_slash(word) && isalpha((unsigned char)word.ptr[0]); }

static bool add_line(struct arena *arena, struct targets *targets, struct str line, struct error *err) {
    struct str first = take_word(&line), second = take_word(&line), none = str_of("");
    bool is_frame = list_contains("NAME,NAMESPACE,WORKLOAD,Total", short_printf("%.*s", STR_ARG(first)).text);
    if (!first.len || first.ptr[0] == '#' || is_frame) return true;
    if (has_slash(first)) {
        if (!add_pair(arena, targets, none, first, err)) return false;
        for (; is_pair(second); second = take_word(&line))
            if (!add_pair(arena, targets, none, second, err)) return false;
        return true;
    }
    if (is_pair(second)) return add_pair(arena, targets, first, second, err);
    if (!second.len || has_slash(second) || str_trim(line).len)
        return error_set(err, ERROR_USAGE, "\"%.*s\" has no type; " FORMS ", or use kubectl get -o name",
                         STR_ARG(first));
    return add_target(arena, targets, none, first, second, err);
}

bool targets_parse_lines(struct arena *arena, struct str text, struct targets *targets, struct error *err) {
    if (text.len && memchr(text.ptr, 0, text.len))
        return error_set(err, ERROR_USAGE, "standard input is UTF-16 or binary; give it as UTF-8 text");
    str_strip_prefix(&text, BYTE_ORDER_MARK);
    struct str line;
    for (size_t number = 1; str_next(&text, '\n', &line); number++)
        if (!add_line(arena, targets, line, err)) return error_wrap(err, "standard input: line %zu", number);
    return true;
}

static bool add_types(struct arena *arena, struct targets *targets, const char *types, struct str name,
                      struct error *err) {
    for (struct str rest = str_of(types), type; str_next(&rest, ',', &type);) {
        if (!type.len) return error_set(err, ERROR_USAGE, "\"%s\" does not name a workload; " FORMS, types);
        if (!add_target(arena, targets, str_of(""), type, name, err)) return false;
    }
    return true;
}

static bool parse_type_and_names(struct arena *arena, const text_list *arguments, struct targets *targets,
                                 struct error *err) {
    if (arguments->len == 1) return add_types(arena, targets, arguments->items[0], str_of(""), err);
    for (size_t i = 1; i < arguments->len; i++) {
        struct str name = str_of(arguments->items[i]);
        if (!name.len || has_slash(name) || str_is(name, "-"))
            return error_set(err, ERROR_USAGE, "\"%s\" is not a name; give TYPE NAME... or TYPE/NAME..., not a mixture",
                             name.ptr);
        if (!add_types(arena, targets, arguments->items[0], name, err)) return false;
    }
    return true;
}

bool targets_parse(struct arena *arena, const text_list *arguments, struct targets *targets, struct error *err) {
    targets->given = arguments->len > 0;
    if (!targets->given) return true;
    if (!strchr(arguments->items[0], '/') && !text_equal(arguments->items[0], "-"))
        return parse_type_and_names(arena, arguments, targets, err);
    VEC_EACH (argument, arguments) {
        struct str text;
        bool ok = text_equal(*argument, "-") ? file_read_argument(arena, "-", TARGETS_MAX_INPUT_BYTES, &text, err) &&
                                                   targets_parse_lines(arena, text, targets, err)
                                             : add_pair(arena, targets, str_of(""), str_of(*argument), err);
        if (!ok) return false;
    }
    return true;
}

const char *target_namespace(const struct kube *kube, const struct targets *targets, const struct target *target) {
    if (target && *target->namespace) return target->namespace;
    return targets->all_namespaces ? "" : kube_namespace(kube);
}

struct visit {
    target_visitor *visitor;
    void *context;
    const struct kube_api *api;
    struct arena arena;
    struct map seen; /* by path */
};

static bool visit_item(void *context, const struct json *object, struct error *err) {
    struct visit *visit = context;
    return visit->visitor(visit->context, visit->api, object, err);
}

static bool visit_target(struct kube *kube, const struct targets *targets, const struct target *target,
                         struct visit *visit, struct error *err) {
    visit->api = kube_find_type(kube, target->type, err);
    if (!visit->api) return *target->name ? false : error_hint(err, "for one workload, " FORMS);
    const struct kube_resource *resource = &visit->api->resource;
    const char *namespace = visit->api->namespaced ? target_namespace(kube, targets, target) : "";
    const char *path = kube_path(&visit->arena, resource, namespace, target->name, NULL);
    if (map_put(&visit->seen, path, visit)) return true;
    if (!*target->name)
        return kube_list(
            kube,
            &(struct kube_query){.resource = resource, .namespace = namespace, .label_selector = targets->selector},
            visit_item, visit, NULL, err);
    struct arena arena = {0};
    const struct json *object = kube_get(kube, &arena, path, err);
    if (!object && err->kind == ERROR_NOT_FOUND && *namespace)
        error_fill(err, ERROR_NOT_FOUND,
                   "there is no %s in namespace %s; check the name, or give its namespace with -n",
                   target_short_name(&arena, resource->kind, target->name), namespace);
    bool ok = object && visit_item(visit, object, err);
    arena_release(&arena);
    return ok;
}

bool targets_visit(struct kube *kube, const struct targets *targets, const char *default_types, target_visitor *visitor,
                   void *context, struct error *err) {
    struct visit visit = {.visitor = visitor, .context = context};
    struct targets chosen = *targets;
    bool ok = chosen.given || add_types(&visit.arena, &chosen, default_types, str_of(""), err);
    VEC_EACH (target, &chosen.list) ok = ok && visit_target(kube, &chosen, target, &visit, err);
    map_release(&visit.seen);
    arena_release(&visit.arena);
    return ok;
}

static const char *lower_type(char *name) {
    for (char *at = name; *at != '/'; at++) *at = (char)tolower((unsigned char)*at);
    return name;
}

const char *target_full_name(struct arena *arena, const char *api_version, const char *kind, const char *name) {
    struct str group = kube_group(api_version);
    return lower_type(arena_printf(arena, "%s%s%.*s/%s", kind, group.len ? "." : "", STR_ARG(group), name));
}

const char *target_short_name(struct arena *arena, const char *kind, const char *name) {
    return lower_type(arena_printf(arena, "%s/%s", kind, name));
}
