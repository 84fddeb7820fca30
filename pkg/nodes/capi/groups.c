#include "nodes/capi/groups.h"

#include "nodes/capi/annotations.h"

struct group_discovery {
    struct arena *arena;
    struct cluster_snapshot *snapshot;
    VEC(struct discovery_filter) filters;
    struct id_map by_name, by_instance, by_machine; /* nodes */
    struct id_map taken;                            /* nodes that belong to a group */
    struct id_map local_clusters;                   /* those with a machine that is one of our nodes */
    bool several_clusters;
};

/* Machines and Nodes may spell the start of a provider ID differently, so only its last part is compared. In Azure's
 * scale sets that part is a mere number, and the whole ID is needed. */
static const char *instance_of(const char *provider_id) {
    const char *slash = strrchr(provider_id, '/');
    return slash && !strstr(provider_id, "virtualMachineScaleSets") ? slash + 1 : provider_id;
}

static void index_node(struct arena *arena, struct id_map *index, const char *key, const struct node *node) {
    if (*key) id_map_at(arena, index, id_of_name("", key))->value = (void *)node;
}

static const struct node *node_of(const struct group_discovery *discovery, const struct capi_machine *machine) {
    const char *instance = instance_of(machine->provider_id);
    const struct node *node = *machine->node ? id_map_find(&discovery->by_name, "", machine->node)
                                             : id_map_find(&discovery->by_instance, "", instance);
    if (!node && !*machine->node) node = id_map_find(&discovery->by_machine, "", machine->meta.key);
    /* Another cluster can have a node of the same name. */
    bool differs = node && *instance && *node->provider_id && !text_equal(instance, instance_of(node->provider_id));
    return differs ? NULL : node;
}

static void index_nodes(struct group_discovery *discovery, const capi_group_list *groups,
                        const struct snapshot *machines) {
    VEC_EACH (node, &discovery->snapshot->nodes) {
        index_node(discovery->arena, &discovery->by_name, (*node)->meta.name, *node);
        index_node(discovery->arena, &discovery->by_instance, instance_of((*node)->provider_id), *node);
        index_node(discovery->arena, &discovery->by_machine, (*node)->machine, *node);
    }
    SNAPSHOT_EACH (struct capi_machine, machine, machines)
        if (node_of(discovery, machine))
            id_map_at(discovery->arena, &discovery->local_clusters,
                      id_of_name(machine->meta.namespace, machine->cluster))
                ->count = 1;
    VEC_EACH (group, groups) {
        const struct capi_scalable *object = (*group)->object, *first = groups->items[0]->object;
        discovery->several_clusters |= !text_equal(object->cluster, first->cluster);
        VEC_EACH (id, &object->provider_ids)
            if (id_map_find(&discovery->by_instance, "", instance_of(*id)))
                id_map_at(discovery->arena, &discovery->local_clusters,
                          id_of_name(object->meta.namespace, object->cluster))
                    ->count = 1;
    }
}

static bool filter_matches(const struct discovery_filter *filter, const struct capi_scalable *object) {
    VEC_EACH (label, &filter->labels) {
        const char *value = labels_get(&object->meta.labels, label->name);
        if (!value || !text_equal(value, label->value)) return false;
    }
    return (!filter->namespace || text_equal(filter->namespace, object->meta.namespace)) &&
           (!filter->cluster || text_equal(filter->cluster, object->cluster));
}

static bool is_in_scope(const struct group_discovery *discovery, const struct capi_scalable *object) {
    VEC_EACH (filter, &discovery->filters)
        if (filter_matches(filter, object)) return true;
    return !discovery->filters.len;
}

static bool is_local(const struct group_discovery *discovery, const struct capi_scalable *object) {
    return id_map_get(&discovery->local_clusters, id_of_name(object->meta.namespace, object->cluster)).count;
}

static bool has_name(const struct capi_group *group, const char *name) {
    const struct record *meta = &group->object->meta;
    struct str kind, key;
    return text_equal(name, meta->name) || text_equal(name, meta->key) ||
           (str_cut(str_of(name), '/', &kind, &key) && str_is_nocase(kind, capi_kind_name(group->kind)) &&
            str_is(key, meta->key));
}

static void find_listed(struct group_discovery *discovery, const capi_group_list *groups,
                        const struct group_bounds *bounds) {
    struct capi_group *found = NULL;
    const char *problem = NULL;
    struct suggestion suggestion = {.typed = str_of(bounds->name)};
    VEC_EACH (group, groups) {
        suggestion_offer(&suggestion, (*group)->object->meta.name);
        if (!has_name(*group, bounds->name)) continue;
        if (found)
            problem = arena_printf(discovery->arena, "could be %s or %s; give one of those names",
                                   capi_group_id(discovery->arena, found), capi_group_id(discovery->arena, *group));
        found = *group;
    }
    if (!found)
        problem = suggestion.best ? arena_printf(discovery->arena, "does not exist; did you mean %s?", suggestion.best)
                                  : "is no MachineDeployment, MachinePool or MachineSet without a deployment";
    else if (found->listed && !problem)
        problem = arena_printf(discovery->arena, "is also listed as %s, whose bounds apply", found->listed->name);
    if (problem)
        *VEC_PUSH(discovery->arena, &discovery->snapshot->problems) =
            arena_printf(discovery->arena, "listed group %s %s", bounds->name, problem);
    else
        found->listed = bounds;
}

static const struct node *take_node(struct group_discovery *discovery, const struct node *node) {
    return node && !id_map_at(discovery->arena, &discovery->taken, id_of_name("", node->meta.name))->count++ ? node
                                                                                                             : NULL;
}

static void add_machines(struct group_discovery *discovery, const struct capi_group *source, struct node_group *group) {
    VEC_EACH (each, &source->machines) {
        const struct capi_machine *machine = *each;
        *VEC_PUSH(discovery->arena, &group->machines) =
            (struct group_machine){.name = machine->meta.name,
                                   .node = take_node(discovery, node_of(discovery, machine)),
                                   .created = machine->meta.created,
                                   .had_node = *machine->node,
                                   .failed = machine->failed,
                                   .deleting = machine->meta.deleted,
                                   .marked_by_us = capi_is_marked_by_us(machine)};
    }
    VEC_EACH (id, &source->object->provider_ids) {
        const struct node *node = take_node(discovery, id_map_find(&discovery->by_instance, "", instance_of(*id)));
        if (node) *VEC_PUSH(discovery->arena, &group->machines) = (struct group_machine){.name = "", .node = node};
    }
}

/* A management cluster holds the groups of many clusters, and growing another's would never help our pods. */
static const char *why_skipped(const struct group_discovery *discovery, const struct capi_group *source) {
    if (source->object->meta.deleted) return "it is being deleted";
    if (source->paused) return "it is paused";
    if (source->object->replicas < 0) return "it has no spec.replicas";
    if (source->listed || discovery->filters.len || is_local(discovery, source->object) || !discovery->several_clusters)
        return NULL;
    return "it may belong to another cluster; name ours with node-group-auto-discovery";
}

static bool belongs_elsewhere(const struct group_discovery *discovery, const struct capi_scalable *object) {
    return !discovery->filters.len && discovery->several_clusters && discovery->local_clusters.len &&
           !is_local(discovery, object);
}

static void add_group(struct group_discovery *discovery, const struct capi_group *source, const char *list_source,
                      template_status_finder *find_status, void *context) {
    struct arena *arena = discovery->arena;
    const struct capi_scalable *object = source->object;
    struct node_group group = {.id = capi_group_id(arena, source),
                               .namespace = object->meta.namespace,
                               .name = object->meta.name,
                               .source = source,
                               .manager = object->manager,
                               .bounds_source = source->listed ? list_source : "annotations",
                               .size = MAX(object->replicas, 0)};
    struct error err;
    bool valid = true;
    if (source->listed) {
        group.min = source->listed->min;
        group.max = source->listed->max;
    } else {
        if (!is_in_scope(discovery, object) || belongs_elsewhere(discovery, object)) return;
        valid = capi_read_bounds(object, &group, &err);
    }
    bool is_off = valid && !group.max;
    if (is_off && !source->listed && !capi_has_maximum(object)) return;
    valid = is_off || (valid && capi_read_overrides(object, &group, &err) &&
                       capi_describe(arena, object, find_status(context, object), &group, &err));
    group.skipped = is_off  ? "its maximum is 0"
                    : valid ? why_skipped(discovery, source)
                            : arena_text(arena, err.message);
    bool is_meant = is_off || (valid && (source->paused || object->meta.deleted));
    if (group.skipped && !is_meant)
        *VEC_PUSH(arena, &discovery->snapshot->problems) =
            arena_printf(arena, "group %s is skipped: %s", group.id, group.skipped);
    group.cannot_shrink = capi_why_cannot_shrink(arena, source);
    group.settling = object->unobserved || capi_live_machines(source) != group.size;
    add_machines(discovery, source, &group);
    *VEC_PUSH(arena, &discovery->snapshot->groups) = group;
}

text_list capi_check_list(struct arena *arena, const struct snapshot *objects, const group_bounds_list *listed) {
    struct cluster_snapshot snapshot = {0};
    struct group_discovery discovery = {.arena = arena, .snapshot = &snapshot};
    capi_group_list groups = capi_assemble(arena, objects);
    VEC_EACH (bounds, listed) find_listed(&discovery, &groups, bounds);
    return snapshot.problems;
}

void capi_add_groups(struct arena *arena, const struct snapshot *objects, const struct settings *settings,
                     template_status_finder *find_status, void *context, struct cluster_snapshot *snapshot) {
    struct group_discovery discovery = {.arena = arena, .snapshot = snapshot};
    struct error checked_with_the_settings;
    group_bounds_list listed = {0};
    node_groups_in_force(arena, settings, &listed, &checked_with_the_settings);
    VEC_EACH (text, &settings->group_discovery)
        discovery_filter_parse(arena, *text, VEC_PUSH(arena, &discovery.filters), &checked_with_the_settings);

    capi_group_list groups = capi_assemble(arena, objects);
    index_nodes(&discovery, &groups, &objects[CAPI_MACHINE]);
    VEC_EACH (bounds, &listed) find_listed(&discovery, &groups, bounds);
    const char *list_source = text_empty(settings->node_group_list) ? "--nodes" : "ConfigMap";
    VEC_EACH (group, &groups) add_group(&discovery, *group, list_source, find_status, context);
}
