#include "wake/sleep_guards.h"

#include "wake/load_balancer.h"
#include "wake/network_policy.h"

#define STAYS "one pod stays, because "
#define UNSEEN ", so its requests could not wake the workload; make it target nodes, or put a proxy in between"

static bool check_service(const struct sleep_facts *facts, struct error *err) {
    const struct service *service = facts->service;
    const char *name = service->meta.name;
    if (service->balancer_sign)
        return error_set(err, ERROR_INVALID, STAYS "a load balancer targets the pods of Service %s (see its %s)" UNSEEN,
                         name, service->balancer_sign);
    const struct ingress *ingress = ingress_targeting_pods(&facts->ingresses, name, service->has_node_ports);
    if (ingress)
        return error_set(err, ERROR_INVALID,
                         STAYS "the load balancer of Ingress %s targets the pods of Service %s" UNSEEN,
                         ingress->meta.name, name);
    if (service->is_load_balancer && service->keeps_external_traffic_local)
        return error_set(err, ERROR_INVALID,
                         STAYS "Service %s has externalTrafficPolicy: Local, so after each wake-up its load balancer "
                               "would go on sending to the controller's node, which drops the requests; use Cluster",
                         name);
    return !service->has_other_protocols ||
           error_set(err, ERROR_INVALID,
                     STAYS "the UDP or SCTP ports of Service %s could not wake the workload; if they need not answer "
                           "while it sleeps, move them to another Service",
                     name);
}

static bool is_another_entrance(const struct sleep_facts *facts, const struct service *other) {
    return !text_equal(other->meta.name, facts->service->meta.name) &&
           (other->is_load_balancer || other->balancer_sign ||
            ingress_targeting_pods(&facts->ingresses, other->meta.name, other->has_node_ports));
}

static bool heeds_network_policies(const struct sleep_facts *facts) {
    return facts->network_policies.len && !facts->bypasses_network_policy;
}

bool sleep_guards_need_labels(const struct sleep_facts *facts) {
    SNAPSHOT_EACH (struct service, other, &facts->services)
        if (is_another_entrance(facts, other)) return true;
    return heeds_network_policies(facts);
}

static bool check_isolation(const struct sleep_facts *facts, const struct labels *labels, struct error *err) {
    for (size_t i = 0; heeds_network_policies(facts) && i < facts->service->port_count; i++) {
        const struct network_policy *policy =
            network_policy_isolating(&facts->network_policies, labels, facts->service->ports[i].target);
        if (policy)
            return error_set(err, ERROR_INVALID,
                             STAYS "%s %s %s the pods, and the relay would let any client past it; to "
                                   "accept that, give --wake-bypasses-network-policy (spec.wakeBypassesNetworkPolicy)",
                             text_or(policy->plugin_kind, "NetworkPolicy"), policy->meta.name,
                             policy->plugin_kind ? "may isolate" : "isolates");
    }
    return true;
}

static bool check_entrances(const struct sleep_facts *facts, const struct labels *labels, struct error *err) {
    SNAPSHOT_EACH (struct service, other, &facts->services)
        if (selector_matches(&other->selector, labels) && is_another_entrance(facts, other))
            return error_set(err, ERROR_INVALID,
                             STAYS "a load balancer reaches the pods through Service %s, and only Service %s could "
                                   "wake the workload; send its requests through the wake Service",
                             other->meta.name, facts->service->meta.name);
    return true;
}

bool sleep_guards_check(const struct sleep_facts *facts, struct error *err) {
    if (!check_service(facts, err)) return false;
    VEC_EACH (labels, &facts->template_labels)
        if (!check_isolation(facts, labels, err) || !check_entrances(facts, labels, err)) return false;
    /* Webhooks and controllers add labels and readiness gates that the template lacks. */
    SNAPSHOT_EACH (struct pod, pod, &facts->pods) {
        if (!selector_matches(&facts->service->selector, &pod->meta.labels) || pod_finished(pod)) continue;
        if (pod->has_balancer_gate)
            return error_set(err, ERROR_INVALID,
                             STAYS "a load balancer targets the pods of Service %s (see their readiness gates)" UNSEEN,
                             facts->service->meta.name);
        if (!check_isolation(facts, &pod->meta.labels, err)) return false;
    }
    return true;
}
