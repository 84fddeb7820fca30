#include "model/packing/fit.h"

struct fit_reason fit_placement(const struct sim_pod *pod, const struct node *node) {
    static const struct taint cordon = {.key = "node.kubernetes.io/unschedulable", .value = "", .effect = "NoSchedule"};
    const struct placement *placement = &pod->facts->placement;
    if (node->cordoned && !placement_tolerates(placement, &cordon)) return (struct fit_reason){.what = "a cordon"};
    const struct taint *taint = placement_untolerated(placement, &node->taints);
    if (taint) return (struct fit_reason){.what = "taint", .detail = taint->key};
    if (!placement_selects(placement, node->meta.name, &node->meta.labels))
        return (struct fit_reason){.what = "its node selector or affinity"};
    VEC_EACH (affinity, &pod->volumes->affinities)
        if (!node_affinity_matches(*affinity, node->meta.name, &node->meta.labels))
            return (struct fit_reason){.what = "its volume's node affinity"};
    return (struct fit_reason){0};
}

static const char *exhausted_driver(const struct volume_needs *needs, const struct sim_node *node) {
    if (!node->attach_limits || !(needs->attachments.others.len || needs->shared.len)) return NULL;
    VEC_EACH (limit, &node->attach_limits->drivers) {
        int64_t more = resource_list_other(&needs->attachments, limit->name);
        VEC_EACH (shared, &needs->shared)
            more += text_equal(shared->driver, limit->name) && !sim_node_has_claim(node, shared->claim);
        if (more && more + resource_list_other(&node->attached, limit->name) > limit->amount) return limit->name;
    }
    return NULL;
}

static bool host_ports_clash(const struct host_port *a, const struct host_port *b) {
    return a->port == b->port && text_equal(a->protocol, b->protocol) &&
           (!*a->address || !*b->address || text_equal(a->address, b->address));
}

struct fit_reason fit_room(const struct sim_pod *pod, const struct sim_node *node) {
    const char *lacking = resource_list_lacking(&pod->facts->requests, &node->facts->allocatable, &node->requested);
    if (lacking) return (struct fit_reason){.what = "too little", .detail = lacking};
    if ((int64_t)node->pods.len >= node->facts->max_pods) return (struct fit_reason){.what = "too many pods"};
    VEC_EACH (port, &pod->facts->rules->ports)
        VEC_EACH (taken, &node->ports)
            if (host_ports_clash(port, *taken)) return (struct fit_reason){.what = "a host port in use"};
    const char *driver = exhausted_driver(pod->volumes, node);
    return driver ? (struct fit_reason){.what = "too many volumes of", .detail = driver} : (struct fit_reason){0};
}

struct fit_reason fit_check(struct sim *sim, struct sim_pod *pod, size_t node) {
    if (pod->volumes->impossible) return (struct fit_reason){.what = pod->volumes->impossible};
    struct fit_reason reason = fit_placement(pod, sim->nodes.items[node].facts);
    if (!reason.what) reason = fit_room(pod, &sim->nodes.items[node]);
    if (!reason.what) reason = (struct fit_reason){.what = topology_check(sim->topology, pod->peers, node)};
    return reason;
}

uint64_t fit_id(const struct sim_pod *pod) {
    const struct pod_scheduling *facts = pod->facts;
    return id_mix(id_mix(id_mix(facts->peers_id, facts->placement_id), facts->size_id), pod->volumes->id);
}

bool fit_alike(const struct sim_pod *a, const struct sim_pod *b) {
    return a->peers == b->peers && a->facts->placement_id == b->facts->placement_id &&
           a->facts->size_id == b->facts->size_id && a->volumes->id == b->volumes->id;
}

const char *fit_unknown(const struct sim_pod *pod) {
    return pod->facts->unknown ? pod->facts->unknown : pod->volumes->unknown;
}

const char *fit_reason_text(struct arena *arena, struct fit_reason reason) {
    return reason.detail ? arena_printf(arena, "%s %s", reason.what, reason.detail) : reason.what;
}

const char *fit_explain(struct sim *sim, struct sim_pod *pod) {
    enum { MAX_KINDS = 8 };
    struct fit_reason kinds[MAX_KINDS];
    int64_t counts[MAX_KINDS] = {0};
    size_t len = 0;
    for (size_t node = 0; node < sim->nodes.len; node++) {
        if (!sim->nodes.items[node].open || sim->nodes.items[node].withdrawn) continue;
        struct fit_reason found = fit_check(sim, pod, node);
        if (!found.what) continue;
        size_t i = 0;
        while (i < len && !(kinds[i].what == found.what && text_equal(kinds[i].detail, found.detail))) i++;
        if (i == MAX_KINDS) continue;
        if (i == len) kinds[len++] = found;
        counts[i]++;
    }
    struct buf text = {0};
    for (size_t i = 0; i < len; i++) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%s on %ld node%s", fit_reason_text(sim->arena, kinds[i]), counts[i], plural(counts[i]));
    }
    return len ? arena_take(sim->arena, &text) : "there is none";
}
