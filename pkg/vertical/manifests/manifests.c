#include "vertical/manifests/manifests.h"

#include "objects/workload.h"

void manifests_unpack(const struct yaml_value *document, void (*visit)(void *context, const struct yaml_value *object),
                      void *context) {
    struct str kind = str_of(yaml_get_text(document, "kind"));
    const struct yaml_value *items = yaml_is(document, JSON_ARRAY)     ? document
                                     : str_strip_suffix(&kind, "List") ? yaml_get(document, "items")
                                                                       : NULL;
    YAML_EACH (item, items) manifests_unpack(item->value, visit, context);
    if (!items && kind.len && *yaml_get_text(document, "apiVersion")) visit(context, document);
}

const char *manifest_pod_path(struct arena *arena, const char *kind) {
    return text_equal(kind, "Pod") ? "spec" : arena_printf(arena, "%s.spec", workload_template_path(kind));
}

const struct json *manifest_pod_spec(const struct json *object) {
    const char *kind = json_text(object, "kind");
    return json_get(text_equal(kind, "Pod") ? object : workload_template(kind, object), "spec");
}

const struct json *manifest_resources(const struct json *object, const struct size_edit *edit) {
    const struct json *list = json_get(manifest_pod_spec(object), manifest_list_key(edit->role));
    return json_get(json_find(list, "name", edit->container), "resources");
}

void manifests_add_problem(struct manifests *manifests, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    *VEC_PUSH(&manifests->arena, &manifests->problems) = arena_take(&manifests->arena, &text);
}

static const char *key_of(struct manifests *manifests, const char *namespace, const char *kind, const char *name) {
    return arena_printf(&manifests->arena, "%s\t%s\t%s", namespace, kind, name);
}

struct manifest_workload *manifests_find(struct manifests *manifests, const char *namespace, const char *kind,
                                         const char *name) {
    return map_get(&manifests->by_name, key_of(manifests, namespace, kind, name));
}

struct manifest_workload *manifests_add_workload(struct manifests *manifests,
                                                 const struct manifest_workload *workload) {
    struct manifest_workload *added = ARENA_NEW(&manifests->arena, struct manifest_workload);
    *added = *workload;
    *VEC_PUSH(&manifests->arena, &manifests->workloads) = added;
    added->twin = manifests_find(manifests, added->namespace, added->kind, added->name);
    added->is_repeat = added->twin != NULL;
    if (added->twin)
        added->twin->twin = added;
    else
        map_put(&manifests->by_name, key_of(manifests, added->namespace, added->kind, added->name), added);
    return added;
}

struct manifest_workload *manifests_add(struct manifests *manifests, const struct json *object,
                                        const struct manifest_workload *origin) {
    const struct json *containers = json_get(manifest_pod_spec(object), "containers");
    struct manifest_workload workload = *origin;
    workload.object = object;
    workload.namespace = text_or(json_text(object, "metadata.namespace"), manifests->namespace);
    workload.kind = json_text(object, "kind");
    workload.name = json_text(object, "metadata.name");
    bool is_builtin = workload_builtin(json_text(object, "apiVersion"), workload.kind) != NULL;
    const char *position = containers ? manifest_file_position(&manifests->arena, origin->file, origin->line) : NULL;
    if (!containers || (!is_builtin && !*json_text(json_first(containers), "name"))) {
        *VEC_PUSH(&manifests->arena, &manifests->others) = object;
    } else if (text_starts(workload.name, "ENC[")) {
        manifests_add_problem(
            manifests, "%s: the workload is encrypted; decrypt it into --manifests -, and change it with `sops edit`",
            position);
    } else if (json_is(json_at(object, "metadata.name"), JSON_OBJECT) ||
               json_is(json_at(object, "metadata.namespace"), JSON_OBJECT) || strpbrk(workload.name, "{$") ||
               strpbrk(workload.namespace, "{$")) {
        manifests_add_problem(
            manifests,
            "%s: the workload's name or namespace is a template expression; render it into --manifests -, or add a marker",
            position);
    } else if (!is_builtin && list_contains("apps/v1,batch/v1", json_text(object, "apiVersion"))) {
        manifests_add_problem(manifests, "%s: %s has no kind \"%s\"; correct it", position,
                              json_text(object, "apiVersion"), workload.kind);
    } else if (!*workload.name && !json_at(object, "metadata.generateName") && is_builtin && !origin->renderer) {
        manifests_add_problem(manifests, "%s: the %s has no metadata.name; add it", position, workload.kind);
    } else {
        return manifests_add_workload(manifests, &workload);
    }
    return NULL;
}
