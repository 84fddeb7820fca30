#include "nodes/facts.h"

int64_t resources_other(const struct resources *resources, const char *name) {
    VEC_EACH (other, &resources->others)
        if (text_equal(other->name, name)) return other->amount;
    return 0;
}

int64_t *resources_at(struct arena *arena, struct resources *resources, const char *name) {
    RESOURCE_EACH (r)
        if (text_equal(name, resource_name(r))) return &resources->of[r];
    VEC_EACH (other, &resources->others)
        if (text_equal(other->name, name)) return &other->amount;
    struct named_amount *added = VEC_PUSH(arena, &resources->others);
    added->name = name;
    return &added->amount;
}

void resources_add(struct arena *arena, struct resources *sum, const struct resources *more, int64_t times) {
    RESOURCE_EACH (r) sum->of[r] += more->of[r] * times;
    VEC_EACH (other, &more->others) *resources_at(arena, sum, other->name) += other->amount * times;
}

bool resource_is_accelerator(const char *name) { return strchr(name, '/') && strstr(name, "gpu"); }

bool host_ports_clash(const struct host_port *a, const struct host_port *b) {
    return a->port == b->port && text_equal(a->protocol, b->protocol) &&
           (!*a->address || !*b->address || text_equal(a->address, b->address));
}

bool taint_is_for_startup(const char *key) {
    return strstr(key, "/agent-not-ready") /* Cilium and several CSI drivers */ ||
           text_starts(key, "startup-taint." UPSTREAM_PREFIX) || text_starts(key, "ignore-taint." UPSTREAM_PREFIX) ||
           list_contains("node.kubernetes.io/not-ready,node.kubernetes.io/network-unavailable,"
                         "node.cloudprovider.kubernetes.io/uninitialized,node.cluster.x-k8s.io/uninitialized",
                         key);
}

bool taint_is_transient(const char *key) {
    return taint_is_for_startup(key) || text_equal(key, REMOVAL_TAINT) || text_starts(key, "node.kubernetes.io/") ||
           text_starts(key, "node.cloudprovider.kubernetes.io/") || text_starts(key, "status-taint." UPSTREAM_PREFIX);
}
