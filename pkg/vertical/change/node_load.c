#include "vertical/change/node_load.h"

#include "json/writer.h"

#define UNFINISHED "status.phase!=Succeeded,status.phase!=Failed"

struct pod_demand node_load_demand(struct arena *arena, const struct json *template, const struct sizes *total) {
    const struct json *spec = json_get(template, "spec");
    struct pod_demand demand = {.placement = placement_decode(arena, spec),
                                .node_name = json_copy(arena, spec, "nodeName"),
                                .requests = pod_resources_requests(arena, template)};
    memcpy(demand.requests.of, total->requests, sizeof demand.requests.of);
    struct buf key = {0};
    json_write(&key, "%s,%p,%p,%p", json_text(spec, "nodeName"), (const void *)json_get(spec, "nodeSelector"),
               (const void *)json_at(spec, "affinity.nodeAffinity"), (const void *)json_get(spec, "tolerations"));
    VEC_EACH (other, &demand.requests.others) json_write(&key, "%s:%ld", other->name, other->amount);
    demand.key = arena_take(arena, &key);
    return demand;
}

struct node_load_reader {
    struct report *report;
    struct node_room *room;
    void (*add_pod)(struct node_room *room, const char *node, const int64_t requests[RESOURCE_COUNT]);
    bool static_only;
    struct arena scratch;
};

static bool add_daemon_set(void *context, const struct json *object, UNUSED struct error *err) {
    struct node_load_reader *reader = context;
    const char *namespace = json_text(object, "metadata.namespace");
    if (report_find(reader->report, namespace, kube_daemon_sets.kind, json_text(object, "metadata.name"))) return true;
    const struct json *template = workload_template(kube_daemon_sets.kind, object), *spec = json_get(template, "spec");
    struct sizing_facts facts = {.containers = containers_decode(&reader->scratch, spec),
                                 .extras = pod_resources_extras(&reader->scratch, spec)};
    constraints_limit_ranges(&reader->report->cluster.constraints, namespace, &facts);
    struct containers admitted = pod_resources_admitted(&reader->scratch, &facts.containers, facts.container_range);
    struct sizes total = pod_resources_total(&admitted, &facts.extras);
    struct pod_demand demand = node_load_demand(&reader->scratch, template, &total);
    node_room_add_daemon(reader->room, &demand);
    arena_reset(&reader->scratch);
    return true;
}

static bool add_listed_pod(void *context, const struct json *object, UNUSED struct error *err) {
    struct node_load_reader *reader = context;
    if (reader->static_only && !*annotation_of(object, "kubernetes.io/config.mirror")) return true;
    reader->add_pod(reader->room, json_text(object, "spec.nodeName"),
                    pod_resources_requests(&reader->scratch, object).of);
    arena_reset(&reader->scratch);
    return true;
}

static bool list_widely(struct node_load_reader *reader, struct kube_query query, json_visitor *visit,
                        struct error *err) {
    struct kube *kube = reader->report->query.kube;
    bool ok = kube_list(kube, &query, visit, reader, NULL, err);
    struct error ignored;
    query.namespace = reader->report->cluster.namespace;
    if (!ok && err->kind == ERROR_FORBIDDEN && query.namespace) kube_list(kube, &query, visit, reader, NULL, &ignored);
    arena_release(&reader->scratch);
    return ok;
}

bool node_load_read_standing(struct report *report, struct node_room *room, struct error *err) {
    struct node_load_reader reader = {
        .report = report, .room = room, .add_pod = node_room_add_static_pod, .static_only = true};
    bool has_daemons = list_widely(&reader, (struct kube_query){.resource = &kube_daemon_sets}, add_daemon_set, err);
    if (!has_daemons && err->kind != ERROR_FORBIDDEN) return false;
    /* Admission gives every other pod a service account, so this list is short. */
    struct kube_query pods = {.resource = &kube_pods, .field_selector = "spec.serviceAccountName=," UNFINISHED};
    return list_widely(&reader, pods, add_listed_pod, err) && has_daemons;
}

bool node_load_read_running(struct report *report, struct node_room *room, struct error *err) {
    struct node_load_reader reader = {.report = report, .room = room, .add_pod = node_room_add_running_pod};
    return list_widely(&reader, (struct kube_query){.resource = &kube_pods, .field_selector = UNFINISHED},
                       add_listed_pod, err);
}
