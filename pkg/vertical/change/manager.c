/* Recognises the tools that keep a workload as it is written elsewhere. */
#include "vertical/change/patch.h"

static const struct {
    const char *name, *field_manager; /* or the start of it */
    const char *marks;                /* keys of labels or annotations */
} tools[] = {
    {"Argo CD", "argocd", "argocd.argoproj.io/tracking-id,argocd.argoproj.io/instance"},
    {"Flux", "kustomize-controller", "kustomize.toolkit.fluxcd.io/name"},
    {"Flux", "helm-controller", "helm.toolkit.fluxcd.io/name"},
    {"Config Sync", "configsync.gke.io", "configmanagement.gke.io/managed"},
    {"Fleet", "fleetagent", "objectset.rio.cattle.io/id"},
    {"Helm", "helm", "meta.helm.sh/release-name"},
    {"Terraform", "Terraform", ""},
    {"Pulumi", "pulumi", ""},
};

static bool owns_containers(const struct json *entry, const char *kind) {
    const struct json *spec = json_at(entry, "fieldsV1.f:spec");
    if (text_equal(kind, "CronJob")) spec = json_at(spec, "f:jobTemplate.f:spec");
    return json_at(spec, "f:template.f:spec.f:containers") != NULL;
}

static bool has_mark(const struct json *map, const char *marks) {
    JSON_EACH (member, map)
        if (list_contains(marks, member->key)) return true;
    return false;
}

const char *template_manager(struct arena *arena, const char *kind, const struct json *object) {
    const struct json *metadata = json_get(object, "metadata");
    for (size_t i = 0; i < COUNT(tools); i++) {
        if (has_mark(json_get(metadata, "labels"), tools[i].marks) ||
            has_mark(json_get(metadata, "annotations"), tools[i].marks))
            return tools[i].name;
        JSON_EACH (entry, json_get(metadata, "managedFields"))
            if (text_starts(json_text(entry, "manager"), tools[i].field_manager) && owns_containers(entry, kind))
                return tools[i].name;
    }
    const struct json *owner = controller_of(object);
    return owner ? arena_printf(arena, "%s %s", json_text(owner, "kind"), json_text(owner, "name")) : NULL;
}
