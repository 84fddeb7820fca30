#include "settings/node_groups.h"

#include "json/writer.h"
#include "json/yaml.h"

#define LIST_EXAMPLE "{\"nodeGroups\":[{\"name\":\"workers\",\"minSize\":1,\"maxSize\":10}]}"
#define NAME_FORMS "NAMESPACE/NAME or KIND/NAMESPACE/NAME"
#define LARGEST_TOTAL INT64_C(1000000000)

static bool is_group_kind(struct str word) {
    return str_is_nocase(word, "MachineDeployment") || str_is_nocase(word, "MachineSet") ||
           str_is_nocase(word, "MachinePool");
}

/* Refuses a name that no Kubernetes object can have. */
static bool check_name(const char *text, struct error *err) {
    if (strchr(text, ','))
        return error_set(err, ERROR_INVALID, "the name \"%s\" has a comma; give each group its own entry or --nodes",
                         text);
    struct str rest = str_of(text), first, tail, part, resource, api_group;
    bool has_slash = str_cut(rest, '/', &first, &tail), has_kind = strchr(text, '/') != strrchr(text, '/');
    str_cut(first, '.', &resource, &api_group);
    str_strip_suffix(&resource, "s");
    if (has_slash && !has_kind && is_group_kind(resource))
        return error_set(err, ERROR_INVALID,
                         "the name \"%s\" has a kind but no namespace; write %.*s alone, or " NAME_FORMS, text,
                         STR_ARG(tail));
    bool ok = !has_kind || is_group_kind(first);
    if (has_kind) rest = tail;
    for (int parts = 1; ok && str_next(&rest, '/', &part); parts++)
        ok = parts <= 2 && part.len && str_consists_of(part, DNS_LABEL_CHARACTERS ".");
    return ok || error_set(err, ERROR_INVALID,
                           "no group can be called \"%s\"; write the name of a MachineDeployment, MachineSet or "
                           "MachinePool, in lower case: alone, or as " NAME_FORMS,
                           text);
}

static bool check_bounds(const struct group_bounds *group, struct error *err) {
    size_t len = strlen(group->name);
    if (!len) return error_set(err, ERROR_INVALID, "the name is empty");
    if (len > NODE_GROUP_NAME_MAX)
        return error_set(err, ERROR_INVALID, "the name is longer than %d bytes", NODE_GROUP_NAME_MAX);
    if (!check_name(group->name, err)) return false;
    if (group->min < 0) return error_set(err, ERROR_INVALID, "minSize %ld is negative", group->min);
    if (group->max < group->min)
        return error_set(err, ERROR_INVALID, "maxSize %ld is below minSize %ld", group->max, group->min);
    if (group->max > NODE_GROUP_MAX_SIZE)
        return error_set(err, ERROR_INVALID, "maxSize %ld is above %d", group->max, NODE_GROUP_MAX_SIZE);
    return true;
}

static bool node_group_parse(struct arena *arena, const char *text, struct group_bounds *group, struct error *err) {
    struct str min, max, name;
    if (!str_cut(str_of(text), ':', &min, &name) || !str_cut(name, ':', &max, &name) ||
        !str_to_int(str_trim(min), &group->min) || !str_to_int(str_trim(max), &group->max))
        return error_set(err, ERROR_INVALID, "\"%s\" is not MIN:MAX:NAME, such as 1:10:workers", text);
    group->name = arena_str(arena, str_trim(name));
    return check_bounds(group, err) || error_wrap(err, "\"%s\"", text);
}

static struct group_bounds *find(const group_bounds_list *list, struct str name) {
    VEC_EACH (group, list)
        if (str_is(name, group->name)) return group;
    return NULL;
}

static bool append(struct arena *arena, group_bounds_list *list, struct group_bounds group, struct error *err) {
    if (find(list, str_of(group.name))) return error_set(err, ERROR_INVALID, "group %s is listed twice", group.name);
    if (list->len == NODE_GROUP_LIST_MAX)
        return error_set(err, ERROR_INVALID, "there are more than %d groups", NODE_GROUP_LIST_MAX);
    *VEC_PUSH(arena, list) = group;
    return true;
}

static bool check_fields(const struct json *object, const char *const *fields, size_t count, struct error *err) {
    if (!json_is(object, JSON_OBJECT)) return error_set(err, ERROR_INVALID, "expected an object, as in " LIST_EXAMPLE);
    JSON_EACH (member, object) {
        struct suggestion suggestion = {.typed = str_of(member->key)};
        for (size_t i = 0; i < count; i++) suggestion_offer(&suggestion, fields[i]);
        if (text_equal(suggestion.best, member->key) && suggestion.best) continue;
        error_fill(err, ERROR_INVALID, "unknown field \"%s\"", member->key);
        if (suggestion.best) return error_hint(err, "did you mean %s?", suggestion.best);
        return error_hint(err, "write it as in " LIST_EXAMPLE);
    }
    for (size_t i = 0; i < count; i++)
        if (!json_get(object, fields[i]))
            return error_set(err, ERROR_INVALID, "%s is missing; write it as in " LIST_EXAMPLE, fields[i]);
    return true;
}

static bool read_size(const struct json *entry, const char *field, int64_t *size, struct error *err) {
    const char *text = json_text(entry, field);
    return str_to_int(str_of(text), size) ||
           error_set(err, ERROR_INVALID, "%s \"%s\" is not a whole number", field, text);
}

static bool read_entry(struct arena *arena, const struct json *entry, group_bounds_list *list, struct error *err) {
    static const char *const fields[] = {"name", "minSize", "maxSize"};
    struct group_bounds group = {.name = arena_str(arena, str_trim(str_of(json_text(entry, "name"))))};
    return check_fields(entry, fields, COUNT(fields), err) && read_size(entry, "minSize", &group.min, err) &&
           read_size(entry, "maxSize", &group.max, err) && check_bounds(&group, err) && append(arena, list, group, err);
}

bool node_group_list_parse(struct arena *arena, const char *text, group_bounds_list *list, struct error *err) {
    static const char *const fields[] = {"nodeGroups"};
    const struct json *document = yaml_parse(arena, str_of(text), err);
    if (!document || !check_fields(document, fields, COUNT(fields), err)) return yaml_hint_at_slip(str_of(text), err);
    const struct json *entries = json_get(document, "nodeGroups");
    if (!json_is(entries, JSON_ARRAY))
        return error_set(err, ERROR_INVALID, "nodeGroups is not a list; write it as in " LIST_EXAMPLE);
    JSON_EACH (entry, entries)
        if (!read_entry(arena, entry, list, err)) return error_wrap(err, "nodeGroups[%zu]", list->len);
    return true;
}

const char *node_group_list_text(struct arena *arena, const group_bounds_list *list) {
    struct buf text = {0};
    json_write(&text, "{'nodeGroups':[");
    VEC_EACH (group, list)
        json_write(&text, "{'name':%s,'minSize':%ld,'maxSize':%ld}", group->name, group->min, group->max);
    json_write(&text, "]}");
    return arena_take(arena, &text);
}

bool node_groups_in_force(struct arena *arena, const struct settings *settings, group_bounds_list *list,
                          struct error *err) {
    if (!text_empty(settings->node_group_list))
        return node_group_list_parse(arena, settings->node_group_list, list, err);
    VEC_EACH (text, &settings->node_groups) {
        struct group_bounds group;
        if (!node_group_parse(arena, *text, &group, err) || !append(arena, list, group, err))
            return error_wrap(err, "--nodes");
    }
    return true;
}

static bool take_off(group_bounds_list *list, struct str name, struct error *err) {
    struct group_bounds *group = find(list, name);
    if (!group)
        return error_set(err, ERROR_INVALID,
                         "group %.*s is not on the list; to leave an annotated group alone, give 0:0:%.*s",
                         STR_ARG(name), STR_ARG(name));
    list->len--;
    memmove(group, group + 1, (size_t)(list->items + list->len - group) * sizeof *group);
    return true;
}

bool node_group_list_edit(struct arena *arena, group_bounds_list *list, const text_list *edits, struct error *err) {
    VEC_EACH (edit, edits) {
        struct str name = str_of(*edit);
        if (str_strip_suffix(&name, "-")) {
            if (!take_off(list, name, err)) return false;
            continue;
        }
        struct group_bounds group;
        if (!node_group_parse(arena, *edit, &group, err)) return false;
        struct group_bounds *listed = find(list, str_of(group.name));
        if (listed)
            *listed = group;
        else if (!append(arena, list, group, err))
            return false;
    }
    return true;
}

bool discovery_filter_parse(struct arena *arena, const char *text, struct discovery_filter *filter, struct error *err) {
    *filter = (struct discovery_filter){0};
    struct str rest = str_of(text), part, key, value;
    bool well_formed = str_strip_prefix(&rest, "clusterapi:");
    while (well_formed && rest.len && str_next(&rest, ',', &part)) {
        well_formed = str_cut(part, '=', &key, &value) && str_trim(key).len;
        const char *name = arena_str(arena, str_trim(key)), *wanted = arena_str(arena, str_trim(value));
        if (text_equal(name, "namespace"))
            filter->namespace = wanted;
        else if (text_equal(name, "clusterName"))
            filter->cluster = wanted;
        else
            *VEC_PUSH(arena, &filter->labels) = (struct assignment){.name = name, .value = wanted};
    }
    return well_formed ||
           error_set(err, ERROR_INVALID, "\"%s\" is not like clusterapi:namespace=N,clusterName=C,LABEL=VALUE", text);
}

bool total_range_parse(const char *text, struct total_range *range, struct error *err) {
    struct str min, max;
    if (str_cut(str_of(text), ':', &min, &max) && str_to_int(min, &range->min) && str_to_int(max, &range->max) &&
        range->min >= 0 && range->min <= range->max && range->max <= LARGEST_TOTAL)
        return true;
    return error_set(err, ERROR_INVALID, "\"%s\" is not MIN:MAX, with whole numbers that rise from 0 to at most %ld",
                     text, LARGEST_TOTAL);
}

bool check_node_group(const char *text, struct error *err) {
    struct arena arena = {0};
    bool ok = node_group_parse(&arena, text, &(struct group_bounds){0}, err);
    arena_release(&arena);
    return ok;
}

bool check_node_group_list(const char *text, struct error *err) {
    struct arena arena = {0};
    bool ok = text_empty(text) || node_group_list_parse(&arena, text, &(group_bounds_list){0}, err);
    arena_release(&arena);
    return ok;
}

bool check_group_discovery(const char *text, struct error *err) {
    struct arena arena = {0};
    bool ok = discovery_filter_parse(&arena, text, &(struct discovery_filter){0}, err);
    arena_release(&arena);
    return ok;
}

bool check_total_range(const char *text, struct error *err) {
    return total_range_parse(text, &(struct total_range){0}, err);
}

bool check_node_groups_in_force(const struct settings *settings, struct error *err) {
    struct arena arena = {0};
    bool ok = node_groups_in_force(&arena, settings, &(group_bounds_list){0}, err);
    arena_release(&arena);
    return ok;
}
