#include "cli/reconfigure/nodes.h"

#include "base/log.h"
#include "nodes/capi/provider.h"
#include "settings/edit.h"
#include "settings/node_groups.h"

static bool present_list(const struct configuration *configuration, const assignments *data, group_bounds_list *list,
                         struct error *err) {
    struct arena *arena = &configuration->call->arena;
    const char *text = assignments_get(data, "settings");
    if (!text_empty(text)) {
        if (node_group_list_parse(arena, text, list, err)) return true;
        error_prefix(err, "settings");
        return error_hint(err, "mend it with settings=TEXT, or start a new list by adding settings-");
    }
    text_list flags = {0};
    struct str rest = str_of(assignments_get(&configuration->controller.flags, "nodes")), line;
    while (str_next(&rest, '\n', &line))
        if (line.len) *VEC_PUSH(arena, &flags) = arena_str(arena, line);
    return node_group_list_edit(arena, list, &flags, err);
}

bool reconfigure_nodes(const struct configuration *configuration, const text_list *edits, assignments *data,
                       struct error *err) {
    if (!edits->len) return true;
    struct arena *arena = &configuration->call->arena;
    group_bounds_list list = {0};
    if (!present_list(configuration, data, &list, err)) return false;
    if (!node_group_list_edit(arena, &list, edits, err)) return error_wrap(err, "--nodes");
    struct assignment change = {.name = "settings", .value = node_group_list_text(arena, &list)};
    *data = changes_apply(arena, data, &(assignments){&change, 1});
    return true;
}

void reconfigure_check_groups(const struct configuration *configuration) {
    struct invocation *call = configuration->call;
    const assignments *flags = &configuration->controller.flags;
    if (!text_empty(assignments_get(flags, "cloud-config"))) {
        log_info("the groups are in a management cluster; `status nodes --cloud-config FILE` checks their names");
        return;
    }
    struct error err;
    text_list problems = {0};
    const struct settings *settings = settings_build(flags, &configuration->data, &err);
    struct provider *provider = settings ? provider_open(call->kube, settings, false, &err) : NULL;
    if (!provider || !provider_check_list(provider, &call->arena, settings, &problems, &err))
        log_warning("the groups' names are not checked: %s",
                    err.kind == ERROR_NOT_FOUND ? "this cluster has no Cluster API" : err.message);
    VEC_EACH (problem, &problems) log_warning("%s", *problem);
    provider_close(provider);
    settings_release(settings);
}
