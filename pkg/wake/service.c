#include "wake/service.h"

#include "wake/load_balancer.h"

#define REQUEST_TIMEOUT (5 * TIME_SECOND)
enum { SAMPLED_PODS = 5 };

const char *family_name(enum ip_family family) { return family == IPV4 ? "IPv4" : "IPv6"; }

static const char *find_problem(const struct service *service, const struct json *spec) {
    if (text_equal(json_text(spec, "type"), "ExternalName"))
        return "is an ExternalName, so its connections never pass through the cluster; name one that has a cluster IP";
    if (text_equal(json_text(spec, "clusterIP"), "None"))
        return "is headless, so clients connect to its pods directly; name one that has a cluster IP";
    if (!service->port_count) return "has no TCP port, and only TCP connections can be held";
    if (service->port_count > SERVICE_MAX_PORTS) return "has more than 100 TCP ports; name one with fewer";
    if (service->selector.matches_nothing) return "has no selector; give it one that matches the workload's pods";
    if (text_equal(json_text(spec, "internalTrafficPolicy"), "Local"))
        return "has internalTrafficPolicy: Local, so clients on other nodes could not reach the controller; use Cluster";
    if (json_bool(spec, "publishNotReadyAddresses"))
        return "has publishNotReadyAddresses, so connections would go to pods that are still starting; turn that off";
    return NULL;
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct service *service = record;
    const struct json *spec = json_get(object, "spec"), *ports = json_get(spec, "ports");
    service->selector = selector_of_map(arena, json_get(spec, "selector"));
    service->selector.matches_nothing = !service->selector.len;
    service->ports = ARENA_ARRAY(arena, struct service_port, json_count(ports));
    JSON_EACH (port, ports)
        if (text_equal(text_or(json_text(port, "protocol"), "TCP"), "TCP"))
            service->ports[service->port_count++] =
                (struct service_port){json_copy(arena, port, "name"),
                                      json_copy(arena, port, json_get(port, "targetPort") ? "targetPort" : "port")};
    for (enum ip_family family = IPV4; family < FAMILY_COUNT; family++)
        service->families[family] = json_find(json_get(spec, "ipFamilies"), "", family_name(family)) != NULL;
    service->has_other_protocols = service->port_count < json_count(ports);
    service->has_node_ports = json_get(json_first(ports), "nodePort") != NULL;
    service->is_load_balancer = text_equal(json_text(spec, "type"), "LoadBalancer");
    service->keeps_external_traffic_local = text_equal(json_text(spec, "externalTrafficPolicy"), "Local");
    service->balancer_sign = load_balancer_sign(object);
    service->problem = find_problem(service, spec);
    return true;
}

struct cache_source service_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_services, .namespace = namespace},
                                 .record_size = sizeof(struct service),
                                 .decode = decode};
}

const struct service_port *service_find_port(const struct service *service, const char *name) {
    for (size_t i = 0; service && i < service->port_count; i++)
        if (text_equal(service->ports[i].name, name)) return &service->ports[i];
    return NULL;
}

bool service_check(const struct service *service, const char *name, struct error *err) {
    if (!service)
        return error_set(err, ERROR_INVALID, "Service %s does not exist in this namespace; create it, or name another",
                         name);
    return !service->problem || error_set(err, ERROR_INVALID, "Service %s %s", name, service->problem);
}

/* Whether every pod that `narrow` matches has each label that the Service asks for. */
static bool is_implied(const struct service *service, const struct selector *narrow) {
    VEC_EACH (wanted, &service->selector) {
        bool assured = false;
        VEC_EACH (known, narrow)
            assured |= requirement_is_exact(known) && text_equal(known->key, wanted->key) &&
                       requirement_matches(wanted, known->values[0]);
        if (!assured) return false;
    }
    return true;
}

static const struct json *get(struct kube *kube, struct arena *arena, const char *path, struct error *err) {
    return kube_call(kube, arena, &(struct kube_request){.path = path, .timeout = REQUEST_TIMEOUT, .urgent = true},
                     err);
}

static bool find_pod_labels(struct kube *kube, struct arena *scratch, struct arena *arena,
                            const struct workload *target, label_sets *found, struct error *err) {
    const char *namespace = target->meta.namespace;
    const struct json *object =
        get(kube, scratch, kube_path(scratch, target->resource, namespace, target->meta.name, NULL), err);
    if (!object && err->kind != ERROR_FORBIDDEN) return false;
    const struct json *template = json_at(object, "spec.template.metadata.labels");
    if (template) {
        *VEC_PUSH(arena, found) = labels_decode(arena, template);
        return true;
    }
    if (!target->selector.matches_nothing) {
        struct kube_query query = {&kube_pods, namespace, selector_text(scratch, &target->selector)};
        const char *path = arena_printf(scratch, "%slimit=%d", kube_query_path(scratch, &query), SAMPLED_PODS);
        const struct json *list = get(kube, scratch, path, err);
        if (!list) return false;
        JSON_EACH (pod, json_get(list, "items"))
            *VEC_PUSH(arena, found) = labels_decode(arena, json_at(pod, "metadata.labels"));
    }
    return found->len || error_set(err, ERROR_NOT_FOUND, "the workload has no pod to judge by");
}

bool workload_pod_labels(struct kube *kube, struct arena *arena, const struct workload *target, label_sets *found,
                         struct error *err) {
    struct arena scratch = {0};
    bool ok = find_pod_labels(kube, &scratch, arena, target, found, err);
    arena_release(&scratch);
    return ok;
}

bool service_check_selects(struct kube *kube, const struct service *service, const struct workload *target,
                           struct error *err) {
    if (is_implied(service, &target->selector)) return true;
    struct arena arena = {0};
    label_sets sets = {0};
    bool known = workload_pod_labels(kube, &arena, target, &sets, err), selects = false;
    VEC_EACH (labels, &sets) selects |= selector_matches(&service->selector, labels);
    if (known && !selects)
        error_set(err, ERROR_INVALID, "Service %s does not select the pods of %s %s: it wants %s; name one that does",
                  service->meta.name, target->resource->kind, target->meta.name,
                  selector_text(&arena, &service->selector));
    arena_release(&arena);
    return selects;
}

bool wake_service_check(struct kube *kube, const char *name, const struct workload *target, struct error *err) {
    struct arena arena = {0};
    const struct json *object =
        kube_get(kube, &arena, kube_path(&arena, &kube_services, target->meta.namespace, name, NULL), err);
    struct cache_source source = service_source(NULL);
    const struct service *service = object ? record_make(&source, object) : NULL;
    bool ok = (object || err->kind == ERROR_NOT_FOUND) && service_check(service, name, err) &&
              (service_check_selects(kube, service, target, err) || err->kind == ERROR_NOT_FOUND);
    record_release(service);
    arena_release(&arena);
    return ok;
}
