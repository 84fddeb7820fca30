/* Leaving a requirement out of a selector only widens it, so that is done with all that we cannot judge. */
#include "wake/plugin_policy.h"

#define NAMESPACE_NAME "kubernetes.io/metadata.name"

static void require(struct arena *arena, struct selector *selector, struct requirement requirement) {
    VEC(struct requirement) all = {.items = selector->items, .len = selector->len, .cap = selector->len};
    *VEC_PUSH(arena, &all) = requirement;
    *selector = (struct selector){.items = all.items, .len = all.len};
}

static void require_of_namespace(struct arena *arena, struct network_policy *policy, struct requirement requirement) {
    requirement.key = NAMESPACE_NAME;
    require(arena, &policy->namespaces, requirement);
}

static bool name_kind(struct network_policy *policy, const struct plugin_policy_kind *kind) {
    policy->plugin_kind = kind->kind;
    return true;
}

/* Returns false if it selects only endpoints that are no pods. */
static bool select_endpoints(struct arena *arena, const struct json *endpoints, struct network_policy *policy) {
    struct selector selector = selector_decode(arena, endpoints);
    VEC_EACH (requirement, &selector) {
        struct str key = str_of(requirement->key);
        if (text_starts(key.ptr, "reserved:") && (requirement->op == SELECT_IN || requirement->op == SELECT_EXISTS))
            return false;
        if (!str_strip_prefix(&key, "k8s:")) str_strip_prefix(&key, "any:");
        requirement->key = key.ptr;
        if (str_is(key, "io.kubernetes.pod.namespace"))
            require_of_namespace(arena, policy, *requirement);
        else if (!strchr(key.ptr, ':') && !text_starts(key.ptr, "io.cilium."))
            require(arena, &policy->pods, *requirement);
    }
    return true;
}

static bool guards_endpoints(const struct json *rule) {
    return json_get(rule, "endpointSelector") && (json_get(rule, "ingress") || json_get(rule, "ingressDeny"));
}

static bool decode_cilium(struct arena *arena, const struct json *object, void *record, void *context) {
    const struct json *guard = guards_endpoints(json_get(object, "spec")) ? json_get(object, "spec") : NULL;
    JSON_EACH (rule, json_get(object, "specs")) {
        if (!guards_endpoints(rule)) continue;
        if (guard) return name_kind(record, context);
        guard = rule;
    }
    return guard && select_endpoints(arena, json_get(guard, "endpointSelector"), record) && name_kind(record, context);
}

/* Of Calico's expressions, only one `key == 'value'`, or several joined by &&, is understood. */
static struct selector selector_of_expression(struct arena *arena, const char *expression) {
    struct selector selector = {0};
    if (strpbrk(expression, "|(!")) return selector;
    for (struct str rest = str_of(expression), term, key, value; str_next(&rest, '&', &term);) {
        if (!str_cut(term, '=', &key, &value) || !str_strip_prefix(&value, "=")) continue;
        value = str_trim(value);
        if (value.len < 2 || value.ptr[0] != value.ptr[value.len - 1]) continue;
        const char **values = ARENA_NEW(arena, const char *);
        *values = arena_str(arena, (struct str){.ptr = value.ptr + 1, .len = value.len - 2});
        require(arena, &selector,
                (struct requirement){
                    .key = arena_str(arena, str_trim(key)), .op = SELECT_IN, .values = values, .value_count = 1});
    }
    return selector;
}

static bool decode_calico(struct arena *arena, const struct json *object, void *record, void *context) {
    struct network_policy *policy = record;
    const struct json *spec = json_get(object, "spec"), *types = json_get(spec, "types");
    bool is_about_ingress = json_count(types)
                                ? json_find(types, "", "Ingress") != NULL
                                : json_count(json_get(spec, "ingress")) || !json_count(json_get(spec, "egress"));
    /* These two are for hosts alone. */
    if (!is_about_ingress || json_bool(spec, "preDNAT") || json_bool(spec, "doNotTrack")) return false;
    struct selector pods = selector_of_expression(arena, json_text(spec, "selector"));
    VEC_EACH (requirement, &pods) {
        if (text_equal(requirement->key, "projectcalico.org/namespace"))
            require_of_namespace(arena, policy, *requirement);
        else if (!strstr(requirement->key, "projectcalico.org/") && !text_starts(requirement->key, "pcns.") &&
                 !text_starts(requirement->key, "pcsa."))
            require(arena, &policy->pods, *requirement);
    }
    struct selector namespaces = selector_of_expression(arena, json_text(spec, "namespaceSelector"));
    VEC_EACH (requirement, &namespaces)
        if (list_contains("projectcalico.org/name," NAMESPACE_NAME, requirement->key))
            require_of_namespace(arena, policy, *requirement);
    return name_kind(policy, context);
}

static bool decode_admin(struct arena *arena, const struct json *object, void *record, void *context) {
    struct network_policy *policy = record;
    const struct json *subject = json_at(object, "spec.subject"), *pods = json_get(subject, "pods");
    if (!json_count(json_at(object, "spec.ingress"))) return false;
    if (json_get(pods, "podSelector")) policy->pods = selector_decode(arena, json_get(pods, "podSelector"));
    struct selector namespaces =
        selector_decode(arena, pods ? json_get(pods, "namespaceSelector") : json_get(subject, "namespaces"));
    VEC_EACH (requirement, &namespaces)
        if (text_equal(requirement->key, NAMESPACE_NAME)) require_of_namespace(arena, policy, *requirement);
    return name_kind(policy, context);
}

const struct plugin_policy_kind plugin_policy_kinds[PLUGIN_POLICY_KIND_COUNT] = {
    {.group = "cilium.io/", .kind = "CiliumNetworkPolicy", .decode = decode_cilium},
    {.group = "cilium.io/", .kind = "CiliumClusterwideNetworkPolicy", .decode = decode_cilium},
    {.group = "crd.projectcalico.org/", .kind = "NetworkPolicy", .decode = decode_calico},
    {.group = "crd.projectcalico.org/", .kind = "GlobalNetworkPolicy", .decode = decode_calico},
    {.group = "policy.networking.k8s.io/", .kind = "AdminNetworkPolicy", .decode = decode_admin},
    {.group = "policy.networking.k8s.io/", .kind = "BaselineAdminNetworkPolicy", .decode = decode_admin},
    {.group = "policy.networking.k8s.io/", .kind = "ClusterNetworkPolicy", .decode = decode_admin},
};

bool plugin_policy_reaches(const struct network_policy *policy, const char *namespace) {
    const struct labels named = {.items = &(struct label){.key = NAMESPACE_NAME, .value = namespace}, .len = 1};
    return selector_matches(&policy->namespaces, &named);
}
