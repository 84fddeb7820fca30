/* The roles among the manifests. */
#include "controller/manifests.h"

#include "controller/engines.h"
#include "engine/rival.h"
#include "json/writer.h"

#define RBAC_GROUP "rbac.authorization.k8s.io"
static const struct kube_resource roles = {RBAC_GROUP "/v1", "roles", "Role"};
static const struct kube_resource role_bindings = {RBAC_GROUP "/v1", "rolebindings", "RoleBinding"};
static const struct kube_resource cluster_roles = {RBAC_GROUP "/v1", "clusterroles", "ClusterRole"};
static const struct kube_resource cluster_role_bindings = {RBAC_GROUP "/v1", "clusterrolebindings",
                                                           "ClusterRoleBinding"};

/* For the caches and the events that all engines share. */
static const struct permission common_permissions[] = {
    {"", "pods,replicationcontrollers", "list,watch"},
    {"apps", "deployments,replicasets,statefulsets,daemonsets", "list,watch"},
    {"batch", "jobs,cronjobs", "list,watch"},
    {"", "events", "create,patch"},
    {0},
};

static void write_list(struct buf *out, const char *key, const char *list) {
    json_write(out, "%s:[", key);
    for (struct str rest = str_of(list), item; str_next(&rest, ',', &item);) json_write(out, "%.*s", STR_ARG(item));
    json_write(out, "]");
}

static void write_rules(struct buf *out, const struct permission *table) {
    for (const struct permission *rule = table; rule && rule->resources; rule++) {
        json_write(out, "{");
        write_list(out, "apiGroups", rule->groups);
        write_list(out, "resources", rule->resources);
        if (rule->names) write_list(out, "resourceNames", rule->names);
        write_list(out, "verbs", rule->verbs);
        json_write(out, "}");
    }
}

/* Takes the rules. With no namespace it is a ClusterRole. */
static struct manifest *add_role(struct manifest_builder *builder, const char *namespace, const char *name,
                                 const char *labels, struct buf *rules) {
    const char *members = arena_printf(builder->arena, "\"rules\":[%s]", arena_take(builder->arena, rules));
    return manifest_add(builder, namespace ? &roles : &cluster_roles, namespace, name, labels, members);
}

static void add_bound_role(struct manifest_builder *builder, const char *namespace, const char *name,
                           struct buf *rules) {
    const struct controller_home *home = &builder->installation->home;
    const char *kind = add_role(builder, namespace, name, "", rules)->resource->kind;
    manifest_add(builder, namespace ? &role_bindings : &cluster_role_bindings, namespace, name, "",
                 json_format(builder->arena,
                             "'roleRef':{'apiGroup':%s,'kind':%s,'name':%s},"
                             "'subjects':[{'kind':'ServiceAccount','namespace':%s,'name':%s}]",
                             RBAC_GROUP, kind, name, home->namespace, home->name));
}

static void add_aggregated_role(struct manifest_builder *builder, const char *into, const char *verbs) {
    struct arena *arena = builder->arena;
    struct buf rules = {0};
    VEC_EACH (manifest, &builder->list) {
        struct str plural_name, group;
        if (manifest->resource != &kube_crds || !str_cut(str_of(manifest->name), '.', &plural_name, &group)) continue;
        write_rules(&rules, (struct permission[]){{group.ptr, arena_str(arena, plural_name), verbs}, {0}});
    }
    const char *label = json_format(arena, "%s:'true'", arena_printf(arena, RBAC_GROUP "/aggregate-to-%s", into));
    add_role(builder, NULL, arena_printf(arena, "kubectl-autoscale:%s", into), label, &rules)->outlives_removal = true;
}

void manifests_add_user_roles(struct manifest_builder *builder) {
    add_aggregated_role(builder, "view", "get,list,watch");
    add_aggregated_role(builder, "edit", "create,update,patch,delete,deletecollection");
}

void manifests_add_controller_roles(struct manifest_builder *builder) {
    const struct controller_home *home = &builder->installation->home;
    const struct settings *settings = builder->installation->settings;
    struct buf rules = {0};
    write_rules(&rules, common_permissions);
    write_rules(&rules, rival_permissions);
    for (const struct engine *const *engine = engine_table; *engine; engine++)
        if (list_contains(settings->engines, (*engine)->name)) write_rules(&rules, (*engine)->permissions);
    add_bound_role(builder, NULL, arena_printf(builder->arena, "kubectl-autoscale:%s:%s", home->namespace, home->name),
                   &rules);

    /* RBAC cannot limit `create` to a name. */
    const struct permission at_home[] = {
        {"", "configmaps", "get,list,watch", home->name},
        {"", "configmaps", "get,patch", home->status_name},
        {"", "configmaps", "create"},
        {"coordination.k8s.io", "leases", "get,list,watch,patch", text_or(settings->lease_name, home->name)},
        {"coordination.k8s.io", "leases", "create"},
        {0},
    };
    write_rules(&rules, at_home);
    add_bound_role(builder, home->namespace, home->name, &rules);
}
