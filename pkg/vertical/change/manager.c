/* Recognises the tools that keep a workload as it is written elsewhere. */
#include "vertical/change/patch.h"

static const struct {
    const char *name, *field_manager; /* or the start of it */
    const char *marks;                /* keys of labels or annotations */
} tools[] = {
    {.name = "Argo CD",
     .field_manager = "argocd",
     .marks = "argocd.argoproj.io/tracking-id,argocd.argoproj.io/instance"},
    {.name = "Flux", .field_manager = "kustomize-controller", .marks = "kustomize.toolkit.fluxcd.io/name"},
    {.name = "Flux", .field_manager = "helm-controller", .marks = "helm.toolkit.fluxcd.io/name"},
    {.name = "Config Sync", .field_manager = "configsync.gke.io", .marks = "configmanagement.gke.io/managed"},
    {.name = "Fleet", .field_manager = "fleetagent", .marks = "objectset.rio.cattle.io/id"},
    {.name = "Helm", .field_manager = "helm", .marks = "meta.helm.sh/release-name"},
    {.name = "Terraform", .field_manager = "Terraform", .marks = ""},
    {.name = "Pulumi", .field_manager = "pulumi", .marks = ""},
};

static bool has_mark(const struct json *map, const char *marks) {
    JSON_EACH (member, map)
        if (list_contains(marks, member->key)) return true;
    return false;
}

const char *template_manager(struct arena *arena, const struct json *object) {
    const struct json *metadata = json_get(object, "metadata");
    for (size_t i = 0; i < COUNT(tools); i++) {
        if (has_mark(json_get(metadata, "labels"), tools[i].marks) ||
            has_mark(json_get(metadata, "annotations"), tools[i].marks))
            return tools[i].name;
        JSON_EACH (entry, json_get(metadata, "managedFields"))
            if (text_starts(json_text(entry, "manager"), tools[i].field_manager)) return tools[i].name;
    }
    const struct json *owner = controller_of(object);
    return owner ? arena_printf(arena, "%s %s", json_text(owner, "kind"), json_text(owner, "name")) : NULL;
}
