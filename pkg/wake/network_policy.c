#include "wake/network_policy.h"

#include <stdlib.h>

static const struct kube_resource network_policies = {
    .api_version = "networking.k8s.io/v1", .plural = "networkpolicies", .kind = "NetworkPolicy"};

static void add_open_ports(struct arena *arena, const struct json *ports, struct network_policy *policy) {
    policy->opens_all_ports |= !json_count(ports);
    JSON_EACH (port, ports) {
        if (!text_equal(text_or(json_text(port, "protocol"), "TCP"), "TCP")) continue;
        policy->opens_all_ports |= !json_get(port, "port");
        int64_t first = json_int(port, "port", 0);
        *VEC_PUSH(arena, &policy->open_ports) = (struct port_range){
            .name = json_copy(arena, port, "port"), .first = first, .last = json_int(port, "endPort", first)};
    }
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct network_policy *policy = record;
    const struct json *spec = json_get(object, "spec"), *selector = json_get(spec, "podSelector");
    /* The server fills in policyTypes, and an absent selector means every pod. */
    if (!json_find(json_get(spec, "policyTypes"), "", "Ingress")) return false;
    if (selector) policy->pods = selector_decode(arena, selector);
    JSON_EACH (rule, json_get(spec, "ingress"))
        if (!json_count(json_get(rule, "from"))) add_open_ports(arena, json_get(rule, "ports"), policy);
    return true;
}

struct cache_source network_policy_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &network_policies, .namespace = namespace},
                                 .record_size = sizeof(struct network_policy),
                                 .decode = decode};
}

static bool opens(const struct network_policy *policy, const char *port) {
    char *end;
    int64_t number = strtol(port, &end, 10);
    VEC_EACH (range, &policy->open_ports)
        if (*end ? text_equal(range->name, port) : number >= range->first && number <= range->last) return true;
    return policy->opens_all_ports;
}

const struct network_policy *network_policy_isolating(const struct snapshot *policies, const struct labels *labels,
                                                      const char *port) {
    /* These may deny what another allows. */
    SNAPSHOT_EACH (struct network_policy, policy, policies)
        if (policy->plugin_kind && selector_matches(&policy->pods, labels)) return policy;
    const struct network_policy *first = NULL;
    SNAPSHOT_EACH (struct network_policy, policy, policies) {
        if (!selector_matches(&policy->pods, labels)) continue;
        /* Policies add up, so one that lets everybody in outweighs the others. */
        if (opens(policy, port)) return NULL;
        if (!first) first = policy;
    }
    return first;
}
