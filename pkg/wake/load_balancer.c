#include "wake/load_balancer.h"

#define NLB_TARGET_TYPE "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"
#define ALB_PREFIX "alb.ingress.kubernetes.io/"
#define NEG "cloud.google.com/neg"
#define NEG_STATUS "cloud.google.com/neg-status"

static const struct kube_resource kube_ingresses = {
    .api_version = "networking.k8s.io/v1", .plural = "ingresses", .kind = "Ingress"};

static const struct label direct_annotations[] = {
    {.key = NLB_TARGET_TYPE, .value = "ip"},
    {.key = "service.beta.kubernetes.io/aws-load-balancer-type", .value = "nlb-ip"},
    {.key = ALB_PREFIX "target-type", .value = "ip"},
    {.key = "service.beta.kubernetes.io/backend-type", .value = "eni"}, /* Alibaba Cloud */
    {.key = "service.cloud.tencent.com/direct-access", .value = "true"},
};

/* NULL if the text is not JSON. */
static const struct json *parse_leniently(struct arena *arena, const char *text) {
    struct error ignored;
    return *text ? json_parse(arena, str_of(text), &ignored) : NULL;
}

/* GKE puts {"ingress":true} on Services that no Ingress uses, so that alone says nothing. */
static const char *endpoint_group_sign(const struct json *service) {
    struct arena arena = {0};
    const char *sign = NULL;
    if (json_count(json_get(parse_leniently(&arena, annotation_of(service, NEG)), "exposed_ports"))) sign = NEG;
    const struct json *status = parse_leniently(&arena, annotation_of(service, NEG_STATUS));
    /* The group of port 0 holds nodes, for a passthrough load balancer. */
    JSON_EACH (group, json_get(status, "network_endpoint_groups"))
        if (!text_equal(group->key, "0")) sign = NEG_STATUS;
    arena_release(&arena);
    return sign;
}

const char *load_balancer_sign(const struct json *service) {
    for (size_t i = 0; i < COUNT(direct_annotations); i++)
        if (text_equal(annotation_of(service, direct_annotations[i].key), direct_annotations[i].value))
            return direct_annotations[i].key;
    /* EKS Auto Mode targets pods unless it is told otherwise. */
    if (text_equal(json_text(service, "spec.loadBalancerClass"), "eks.amazonaws.com/nlb") &&
        !text_equal(annotation_of(service, NLB_TARGET_TYPE), "instance"))
        return "loadBalancerClass";
    return endpoint_group_sign(service);
}

static void add_service(struct arena *arena, struct ingress *ingress, const struct json *object, const char *path) {
    if (*json_text(object, path)) *VEC_PUSH(arena, &ingress->services) = json_copy(arena, object, path);
}

/* An ALB's rule may name an action, whose annotation names the Services. */
static void add_action(struct arena *arena, struct ingress *ingress, const char *text) {
    struct arena scratch = {0};
    JSON_EACH (group, json_at(parse_leniently(&scratch, text), "forwardConfig.targetGroups"))
        add_service(arena, ingress, group, "serviceName");
    arena_release(&scratch);
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct ingress *ingress = record;
    const struct json *spec = json_get(object, "spec");
    const char *class =
        text_or(annotation_of(object, "kubernetes.io/ingress.class"), json_text(spec, "ingressClassName"));
    bool is_alb = text_equal(class, "alb");
    bool is_gateway = list_contains("azure-application-gateway,azure/application-gateway", class);
    /* A class can have any name, but the controller's annotations and finalizers give it away. */
    JSON_EACH (finalizer, json_at(object, "metadata.finalizers"))
        is_alb |= strstr(finalizer->text, "ingress.k8s.aws/") != NULL;
    JSON_EACH (annotation, json_at(object, "metadata.annotations")) {
        is_alb |= text_starts(annotation->key, ALB_PREFIX);
        is_gateway |= text_starts(annotation->key, "appgw.ingress.kubernetes.io/");
        if (text_starts(annotation->key, ALB_PREFIX "actions.")) add_action(arena, ingress, annotation->text);
    }
    if (!is_alb && !is_gateway) return false;
    ingress->targets_pods = is_gateway || text_equal(annotation_of(object, ALB_PREFIX "target-type"), "ip");
    add_service(arena, ingress, spec, "defaultBackend.service.name");
    JSON_EACH (rule, json_get(spec, "rules"))
        JSON_EACH (path, json_at(rule, "http.paths")) add_service(arena, ingress, path, "backend.service.name");
    return true;
}

struct cache_source ingress_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_ingresses, .namespace = namespace},
                                 .record_size = sizeof(struct ingress),
                                 .decode = decode};
}

const struct ingress *ingress_targeting_pods(const struct snapshot *ingresses, const char *service,
                                             bool has_node_ports) {
    SNAPSHOT_EACH (struct ingress, ingress, ingresses)
        VEC_EACH (name, &ingress->services)
            if (text_equal(*name, service) && (ingress->targets_pods || !has_node_ports)) return ingress;
    return NULL;
}
