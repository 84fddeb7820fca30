#include "controller/rbac.h"

#include "controller/engines.h"
#include "engine/rival.h"
#include "json/writer.h"

#define READING_VERBS "get,list,watch"
#define CLUSTER_SCOPED                                                                                                 \
    "namespaces,nodes,ciliumclusterwidenetworkpolicies,globalnetworkpolicies,adminnetworkpolicies,"                    \
    "baselineadminnetworkpolicies,clusternetworkpolicies"

/* For the caches and the events that all engines share. */
static const struct permission common_permissions[] = {
    {.groups = "", .resources = "pods,replicationcontrollers", .verbs = "list,watch"},
    {.groups = "apps", .resources = "replicasets,statefulsets,daemonsets", .verbs = "list,watch"},
    {.groups = "batch", .resources = "jobs", .verbs = "list,watch"},
    {.groups = "", .resources = "events", .verbs = "create,patch"},
    {0},
};

/* For the engines that have targets. The nodes engine looks no further than a pod's own owner. */
static const struct permission target_permissions[] = {
    {.groups = "apps", .resources = "deployments", .verbs = "list,watch"},
    {.groups = "batch", .resources = "cronjobs", .verbs = "list,watch"},
    {0},
};

static const struct {
    const char *engine;
    enum rival_kind kind;
} rivals[] = {{.engine = "vertical", .kind = RIVAL_RECOMMENDER},
              {.engine = "resize", .kind = RIVAL_UPDATER},
              {.engine = "nodes", .kind = RIVAL_NODE_AUTOSCALER}};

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

/* The items of a list that are among `others`, or those that are not. */
static const char *filter(struct arena *arena, const char *list, const char *others, bool among) {
    struct buf kept = {0};
    for (struct str rest = str_of(list), item; str_next(&rest, ',', &item);) {
        if (list_contains(others, arena_str(arena, item)) != among) continue;
        buf_separate(&kept, ",");
        buf_add_str(&kept, item);
    }
    return arena_take(arena, &kept);
}

/* A rule that several engines need is written once. */
static void write_granted(struct buf *out, struct arena *arena, const struct permission *table,
                          const struct rbac_needs *needs) {
    for (const struct permission *rule = table; rule && rule->resources; rule++) {
        struct permission granted[] = {*rule, {0}};
        if (needs->read_only) granted->verbs = filter(arena, rule->verbs, READING_VERBS, true);
        if (needs->confined) granted->resources = filter(arena, rule->resources, CLUSTER_SCOPED, false);
        bool is_elsewhere = needs->has_management_cluster && strstr(rule->groups, "cluster.x-k8s.io");
        if (!*granted->verbs || !*granted->resources || is_elsewhere) continue;
        struct buf text = {0};
        write_rules(&text, granted);
        if (!strstr(buf_text(out), buf_text(&text))) json_write_raw(out, buf_text(&text));
        buf_release(&text);
    }
}

static const char *as_array(struct arena *arena, struct buf *rules) {
    return arena_printf(arena, "[%s]", arena_take(arena, rules));
}

const char *rbac_engine_rules(struct arena *arena, const struct rbac_needs *needs) {
    struct buf rules = {0};
    write_granted(&rules, arena, common_permissions, needs);
    for (const struct engine *const *engine = engine_table; *engine; engine++) {
        if (!list_contains(needs->engines, (*engine)->name)) continue;
        if (!(*engine)->needs_all_pods) write_granted(&rules, arena, target_permissions, needs);
        write_granted(&rules, arena, (*engine)->permissions, needs);
    }
    /* Rivals are looked for throughout the cluster, which no Role allows. */
    for (size_t i = 0; i < COUNT(rivals) && !needs->confined; i++) {
        if (!list_contains(needs->engines, rivals[i].engine)) continue;
        write_granted(&rules, arena, rival_sign_permissions[rivals[i].kind], needs);
        write_granted(&rules, arena, rival_permissions, needs);
    }
    return as_array(arena, &rules);
}

const char *rbac_proxy_rules(struct arena *arena, const char *service) {
    struct buf rules = {0};
    write_rules(&rules, (struct permission[]){
                            {.groups = "", .resources = "services/proxy", .verbs = "get", .names = service}, {0}});
    return as_array(arena, &rules);
}

const char *rbac_home_rules(struct arena *arena, const struct controller_home *home, const struct settings *settings,
                            bool confined) {
    /* RBAC cannot limit `create` to a name. */
    const struct permission at_home[] = {
        {.groups = "", .resources = "configmaps", .verbs = "get,list,watch", .names = home->name},
        {.groups = "", .resources = "configmaps", .verbs = "get,patch", .names = home->status_name},
        {.groups = "", .resources = "configmaps", .verbs = "create"},
        {.groups = "coordination.k8s.io",
         .resources = "leases",
         .verbs = "get,list,watch,patch",
         .names = text_or(settings->lease_name, home->name)},
        {.groups = "coordination.k8s.io", .resources = "leases", .verbs = "create"},
        {0},
    };
    struct buf rules = {0};
    write_rules(&rules, at_home);
    /* It reads its own pod for its addresses, and may live outside the namespace that it serves. */
    if (confined) write_rules(&rules, (struct permission[]){{.groups = "", .resources = "pods", .verbs = "get"}, {0}});
    return as_array(arena, &rules);
}

const char *rbac_crd_rules(struct arena *arena, const text_list *crds, const char *verbs) {
    struct buf rules = {0};
    VEC_EACH (name, crds) {
        struct str plural_name, group;
        str_cut(str_of(*name), '.', &plural_name, &group);
        write_rules(&rules,
                    (struct permission[]){
                        {.groups = group.ptr, .resources = arena_str(arena, plural_name), .verbs = verbs}, {0}});
    }
    return as_array(arena, &rules);
}
