#include "nodes_fixture.h"
#include "nodes/capi/provider_state.h"
#include "objects/workload.h"

#include "base/timestamp.h"
#include "engine/price_reader.h"
#include "expect.h"
#include "nodes/capi/groups.h"
#include "nodes/priority_expander.h"
#include "nodes/watches.h"
#include "json/writer.h"
#include "json/yaml.h"

enum { DEFAULT_AGE_SECONDS = 7200 };

struct loader {
    struct arena *arena;
    struct cluster_snapshot *snapshot;
    assignments flags;
    VEC(const struct record *) capi[CAPI_KIND_COUNT];
};

static const struct json *parse(struct arena *arena, struct str text) {
    struct error err;
    const struct json *json = yaml_parse(arena, text, &err);
    if (!json) fail_msg("%.*s: %s", STR_ARG(text), err.message);
    return json;
}

static void splice(struct buf *out, const struct json *row, const char *key) {
    JSON_EACH (member, json_get(row, key)) json_write(out, "%s:%p", member->key, (const void *)member);
}

static struct short_text ago(const struct json *row, const char *key) {
    return timestamp_text(FIXTURE_NOW - json_int(row, key, DEFAULT_AGE_SECONDS) * TIME_SECOND);
}

/* Leaves the annotations open. */
static void begin(struct buf *out, const char *name, const char *namespace, const char *owner_kind, const char *owner,
                  const struct json *row) {
    json_write(out, "{'metadata':{'name':%s,'uid':%s,'namespace':%s,'creationTimestamp':%s", name, name, namespace,
               ago(row, "age").text);
    if (!text_equal(owner_kind, "none"))
        json_write(out, "'ownerReferences':[{'apiVersion':'apps/v1','kind':%s,'name':%s,'uid':%s,'controller':true}]",
                   owner_kind, owner, owner);
    splice(out, row, "meta");
    json_write(out, "'labels':{");
    if (!*namespace) json_write(out, "%s:%s", NODE_HOSTNAME_LABEL, name);
    splice(out, row, "labels");
    json_write(out, "},'annotations':{");
    splice(out, row, "annotations");
}

static const struct json *finish(struct loader *loader, struct buf *text) {
    return parse(loader->arena, str_of(arena_take(loader->arena, text)));
}

static void add_object(struct loader *loader, const char *kind, const char *name, struct buf *text) {
    const struct json *object = finish(loader, text);
    for (enum capi_kind capi = 0; capi < CAPI_KIND_COUNT; capi++) {
        if (!text_equal(kind, capi_kind_name(capi))) continue;
        const struct cache_source source = capi_source(&(struct kube_api){0}, capi, NULL);
        *VEC_PUSH(loader->arena, &loader->capi[capi]) = record_decode_whole(loader->arena, &source, object);
        return;
    }
    for (const struct watched_kind *watched = watched_kinds; watched < watched_kinds + WATCHED_COUNT; watched++) {
        const struct cache_source workloads = {.query.resource = watched->workloads,
                                               .record_size = sizeof(struct workload),
                                               .decode = workload_decode,
                                               .context = (void *)watched->workloads};
        const struct cache_source *source = watched->source ? watched->source : &workloads;
        if (!text_equal(kind, source->query.resource->kind)) continue;
        void *record = record_decode_whole(loader->arena, source, object);
        if (watched->workloads == &kube_daemon_sets)
            ((struct workload *)record)->detail = daemon_pod_decode(loader->arena, object);
        if (record) watched_add(loader->arena, loader->snapshot, watched, record);
        return;
    }
    fail_msg("nothing watches %s %s", kind, name);
}

static void add_machine(struct loader *loader, const char *name, const struct json *row, bool has_node) {
    struct buf out = {0};
    begin(&out, name, "capi", "MachineSet", json_text(row, "group"), row);
    json_write(&out, "}},'status':{");
    if (has_node) json_write(&out, "'nodeRef':{'name':%s}", name);
    splice(&out, row, "status");
    json_write(&out, "}}");
    add_object(loader, "Machine", name, &out);
}

static void add_node(struct loader *loader, const char *name, const struct json *row) {
    struct buf out = {0};
    begin(&out, name, "", "none", "", row);
    json_write(&out, "}},'spec':%p,'status':{'conditions':[{'type':'Ready','status':%s,'lastTransitionTime':%s}]",
               (const void *)json_get(row, "spec"), json_bool(row, "unready") ? "False" : "True",
               ago(row, "changed").text);
    json_write(&out, "'allocatable':{'cpu':%s,'memory':%s,'pods':%s", text_or(json_text(row, "cpu"), "4"),
               text_or(json_text(row, "memory"), "16Gi"), text_or(json_text(row, "pods"), "110"));
    splice(&out, row, "has");
    json_write(&out, "}}}");
    add_object(loader, "Node", name, &out);
    if (json_get(row, "group")) add_machine(loader, name, row, true);
}

static void add_pod(struct loader *loader, const char *name, const struct json *row) {
    struct buf out = {0};
    begin(&out, name, text_or(json_text(row, "namespace"), "default"), text_or(json_text(row, "owner"), "ReplicaSet"),
          "rs", row);
    json_write(
        &out,
        "}},'spec':{'nodeName':%s,'containers':[{'name':'app','ports':[{'hostPort':%ld}],'resources':{'requests':{",
        json_text(row, "node"), json_int(row, "port", 0));
    json_write(&out, "'cpu':%s,'memory':%s", text_or(json_text(row, "cpu"), "1"),
               text_or(json_text(row, "memory"), "1Gi"));
    splice(&out, row, "wants");
    json_write(&out, "}}}]");
    splice(&out, row, "spec");
    json_write(&out, "},'status':{'conditions':[{'type':'PodScheduled','status':'False','reason':'Unschedulable'}]");
    splice(&out, row, "status");
    json_write(&out, "}}");
    const struct json *object = finish(loader, &out);
    struct record *meta = ARENA_NEW(loader->arena, struct record);
    record_decode(loader->arena, object, meta);
    *VEC_PUSH(loader->arena, &loader->snapshot->pods) =
        (struct known_pod){.meta = meta,
                           .facts = pod_scheduling_decode(loader->arena, object),
                           .node = json_copy(loader->arena, object, "spec.nodeName")};
}

static void add_group(struct loader *loader, const char *name, const struct json *row) {
    struct buf out = {0};
    begin(&out, name, "capi", "none", "", row);
    json_write(&out, "%s:%s,%s:%s", CAPI_PREFIX "cluster-api-autoscaler-node-group-min-size",
               text_or(json_text(row, "min"), "0"), CAPI_PREFIX "cluster-api-autoscaler-node-group-max-size",
               text_or(json_text(row, "max"), "10"));
    if (!text_equal(json_text(row, "cpu"), "none"))
        json_write(&out, "%s:%s,%s:%s", "capacity." CLUSTER_AUTOSCALER_PREFIX "cpu",
                   text_or(json_text(row, "cpu"), "4"), "capacity." CLUSTER_AUTOSCALER_PREFIX "memory",
                   text_or(json_text(row, "memory"), "16Gi"));
    json_write(&out, "}},'spec':{'replicas':%ld", json_int(row, "size", INT32_MAX));
    splice(&out, row, "spec");
    json_write(&out, "}}");
    add_object(loader, "MachineSet", name, &out);
}

static void add_other(struct loader *loader, const char *kind, const char *name, const struct json *row) {
    struct buf out = {0};
    json_write(&out, "{");
    JSON_EACH (member, row) json_write(&out, "%s:%p", member->key, (const void *)member);
    json_write(&out, "'metadata':{'name':%s,'uid':%s", name, name);
    splice(&out, row, "metadata");
    json_write(&out, "}}");
    add_object(loader, kind, name, &out);
}

static void set_prices(struct loader *loader, struct str rows) {
    char *text = arena_str(loader->arena, rows);
    for (char *end = text; (end = strchr(end, ';'));) *end = '\n';
    struct price_list *prices = ARENA_NEW(loader->arena, struct price_list);
    struct error err;
    if (!prices_read_text(loader->arena, str_of(text), prices, &err)) fail_msg("%s", err.message);
    loader->snapshot->prices = prices;
}

static void add_line(struct loader *loader, struct str line) {
    struct str kind, stem;
    str_cut(str_trim(line), ' ', &kind, &line);
    str_cut(line, ' ', &stem, &line);
    if (str_is(kind, "set"))
        *VEC_PUSH(loader->arena, &loader->flags) =
            (struct assignment){.name = arena_str(loader->arena, stem), .value = arena_str(loader->arena, line)};
    if (str_is(kind, "rival")) loader->snapshot->rival = arena_str(loader->arena, stem);
    if (str_is(kind, "prices")) set_prices(loader, stem);
    if (!kind.len || str_is(kind, "set") || str_is(kind, "rival") || str_is(kind, "prices")) return;
    const struct json *row = parse(loader->arena, line);
    for (int64_t i = 1; i <= json_int(row, "count", 1); i++) {
        const char *name = json_get(row, "count") ? arena_printf(loader->arena, "%.*s%ld", STR_ARG(stem), i)
                                                  : arena_str(loader->arena, stem);
        if (str_is(kind, "node"))
            add_node(loader, name, row);
        else if (str_is(kind, "pod"))
            add_pod(loader, name, row);
        else if (str_is(kind, "group"))
            add_group(loader, name, row);
        else if (str_is(kind, "machine"))
            add_machine(loader, name, row, false);
        else
            add_other(loader, arena_str(loader->arena, kind), name, row);
    }
}

static void fill_in_sizes(struct loader *loader) {
    VEC_EACH (record, &loader->capi[CAPI_SET]) {
        struct capi_scalable *set = (struct capi_scalable *)*record;
        if (set->replicas != INT32_MAX) continue;
        set->replicas = 0;
        VEC_EACH (machine, &loader->capi[CAPI_MACHINE])
            set->replicas += text_equal((*machine)->owner.name, set->meta.name) && !(*machine)->deleted;
    }
}

static const struct json *no_template(UNUSED void *context, UNUSED const struct capi_scalable *group) { return NULL; }

void fixture_load(struct fixture *fixture, const char *text) {
    arena_release(&fixture->arena);
    settings_release(fixture->settings);
    fixture->snapshot = (struct cluster_snapshot){.leader_node = "leader"};
    struct loader loader = {.arena = &fixture->arena, .snapshot = &fixture->snapshot};
    add_line(&loader, str_of("ReplicaSet rs {spec: {replicas: 3}}"));
    struct str rest = str_of(text), line;
    while (str_next(&rest, '\n', &line)) add_line(&loader, line);
    struct error err;
    fixture->settings = settings_build(&loader.flags, NULL, &err);
    if (!fixture->settings) fail_msg("%s", err.message);
    fill_in_sizes(&loader);
    struct snapshot objects[CAPI_KIND_COUNT];
    for (size_t i = 0; i < COUNT(objects); i++)
        objects[i] = (struct snapshot){.items = loader.capi[i].items, .len = loader.capi[i].len};
    capi_add_groups(loader.arena, objects, fixture->settings, no_template, NULL, &fixture->snapshot);
    if (fixture->snapshot.priorities) priorities_apply(loader.arena, &fixture->snapshot);
}

const char *fixture_plan(struct fixture *fixture, int64_t later) {
    const struct packing_request request = {.snapshot = &fixture->snapshot,
                                            .settings = fixture->settings,
                                            .timers = &fixture->timers,
                                            .now = FIXTURE_NOW + later,
                                            .explain = true};
    const struct packing_plan *plan = fixture->plan = packing_plan_make(&fixture->arena, &request);
    struct buf text = {0};
    VEC_EACH (group, &plan->groups) {
        buf_printf(&text, "\n%s +%ld ready %ld upcoming %ld: %s%s", group->group->name, group->increase, group->ready,
                   group->upcoming, text_or(group->increase_reason, ""), text_or(group->cannot_grow, ""));
        if (group->failure) buf_printf(&text, "\n%s failed: %s", group->group->name, group->failure);
        if (group->excess) buf_printf(&text, "\n%s gives back %ld", group->group->name, group->excess);
        VEC_EACH (machine, &group->abandon) buf_printf(&text, "\nabandon %s", (*machine)->name);
    }
    VEC_EACH (pod, &plan->pods)
        buf_printf(&text, "\n%s %s: %s", pod->pod->meta->name, pending_outcome_name(pod->outcome), pod->reason);
    VEC_EACH (node, &plan->nodes)
        buf_printf(&text, "\n%s %s: %s%s", node->node->meta.name, node_outcome_name(node->outcome), node->reason,
                   node->lost_its_room ? " (no room)" : "");
    VEC_EACH (problem, &fixture->snapshot.problems) buf_printf(&text, "\nproblem: %s", *problem);
    return arena_take(&fixture->arena, &text);
}

void fixture_release(struct fixture *fixture) {
    arena_release(&fixture->arena);
    settings_release(fixture->settings);
    timers_release(&fixture->timers);
}

static bool plan_has(const char *name, const char *plan, const char *expected) {
    bool absent = *expected == '!';
    if ((strstr(plan, expected + absent) == NULL) == absent) return true;
    print_error("%s: expected \"%s\" in:%s\n\n", name, expected, plan);
    return false;
}

void check_plan(const char *name, const char *plan, const char *expected) {
    assert_true(plan_has(name, plan, expected));
}

void check_scenarios(const struct scenario *scenarios, size_t count) {
    bool all = true;
    for (const struct scenario *scenario = scenarios; scenario < scenarios + count; scenario++) {
        struct fixture fixture = {0};
        fixture_load(&fixture, scenario->cluster);
        const char *plan = fixture_plan(&fixture, 0);
        for (size_t i = 0; i < COUNT(scenario->expected) && scenario->expected[i]; i++)
            all &= plan_has(scenario->name, plan, scenario->expected[i]);
        fixture_release(&fixture);
    }
    assert_true(all);
}
