#include "controller/rbac.h"

#include "controller/engines.h"
#include "engine/rival.h"
#include "horizontal/engine.h"
#include "json/writer.h"

/* For the caches and the events that all engines share. */
static const struct permission common_permissions[] = {
    {.groups = "", .resources = "pods,replicationcontrollers", .verbs = "list,watch"},
    {.groups = "apps", .resources = "deployments,replicasets,statefulsets,daemonsets", .verbs = "list,watch"},
    {.groups = "batch", .resources = "jobs,cronjobs", .verbs = "list,watch"},
    {.groups = "", .resources = "events", .verbs = "create,patch"},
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

static void write_granted(struct buf *out, const struct permission *table, bool read_only) {
    struct buf verbs = {0};
    for (const struct permission *rule = table; rule && rule->resources; rule++) {
        buf_truncate(&verbs, 0);
        for (struct str rest = str_of(rule->verbs), verb; str_next(&rest, ',', &verb);) {
            if (read_only && !str_is(verb, "get") && !str_is(verb, "list") && !str_is(verb, "watch")) continue;
            buf_separate(&verbs, ",");
            buf_add_str(&verbs, verb);
        }
        struct permission granted[] = {*rule, {0}};
        granted->verbs = buf_text(&verbs);
        if (verbs.len) write_rules(out, granted);
    }
    buf_release(&verbs);
}

static const char *as_array(struct arena *arena, struct buf *rules) {
    return arena_printf(arena, "[%s]", arena_take(arena, rules));
}

const char *rbac_cluster_rules(struct arena *arena, const struct settings *settings, bool read_only) {
    struct buf rules = {0};
    bool has_rivals = false;
    write_granted(&rules, common_permissions, read_only);
    for (const struct engine *const *engine = engine_table; *engine; engine++) {
        if (!list_contains(settings->engines, (*engine)->name)) continue;
        write_granted(&rules, (*engine)->permissions, read_only);
        has_rivals |= *engine != &horizontal_engine;
    }
    if (has_rivals) write_granted(&rules, rival_permissions, read_only);
    return as_array(arena, &rules);
}

const char *rbac_home_rules(struct arena *arena, const struct controller_home *home, const struct settings *settings) {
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
