#include "model/packing/fit.h"

struct obstacle fit_target(const struct sim_pod *pod, const struct node *node) {
    static const struct taint cordon = {"node.kubernetes.io/unschedulable", "", "NoSchedule"};
    const struct placement *placement = &pod->facts->placement;
    if (node->cordoned && !placement_tolerates(placement, &cordon)) return (struct obstacle){"a cordon", ""};
    const struct taint *taint = placement_untolerated(placement, &node->taints);
    if (taint) return (struct obstacle){"taint", taint->key};
    if (!placement_selects(placement, node->meta.name, &node->meta.labels))
        return (struct obstacle){"its node selector or affinity", ""};
    VEC_EACH (affinity, &pod->volumes->affinities)
        if (!node_affinity_matches(*affinity, node->meta.name, &node->meta.labels))
            return (struct obstacle){"its volume's node affinity", ""};
    return (struct obstacle){0};
}

static const char *exhausted_driver(const struct resource_list *wanted, const struct sim_node *node) {
    if (!node->attach_limits || !wanted->others.len) return NULL;
    VEC_EACH (limit, &node->attach_limits->drivers) {
        int64_t more = resource_list_other(wanted, limit->name);
        if (more && more + resource_list_other(&node->attached, limit->name) > limit->amount) return limit->name;
    }
    return NULL;
}

struct obstacle fit_room(const struct sim_pod *pod, const struct sim_node *node) {
    const char *lacking = resource_list_lacking(&pod->facts->requests, &node->facts->allocatable, &node->requested);
    if (lacking) return (struct obstacle){"too little", lacking};
    if ((int64_t)node->pods.len >= node->facts->max_pods) return (struct obstacle){"too many pods", ""};
    VEC_EACH (port, &pod->facts->rules->ports)
        VEC_EACH (taken, &node->ports)
            if (host_ports_clash(port, *taken)) return (struct obstacle){"a host port in use", ""};
    const char *driver = exhausted_driver(&pod->volumes->attachments, node);
    return driver ? (struct obstacle){"too many volumes of", driver} : (struct obstacle){0};
}

struct obstacle sim_obstacle(struct sim *sim, struct sim_pod *pod, size_t node) {
    if (pod->volumes->impossible) return (struct obstacle){pod->volumes->impossible, ""};
    struct obstacle obstacle = fit_target(pod, sim->nodes.items[node].facts);
    if (!obstacle.what) obstacle = fit_room(pod, &sim->nodes.items[node]);
    if (!obstacle.what) obstacle = (struct obstacle){topology_obstacle(sim->topology, pod->peers, node), ""};
    return obstacle;
}

bool sim_alike(const struct sim_pod *a, const struct sim_pod *b) {
    return a->peers == b->peers && a->facts->targets_id == b->facts->targets_id &&
           a->facts->size_id == b->facts->size_id && a->volumes->id == b->volumes->id;
}

const char *sim_unknown(const struct sim_pod *pod) {
    return pod->facts->unknown ? pod->facts->unknown : pod->volumes->unknown;
}

const char *obstacle_text(struct arena *arena, struct obstacle obstacle) {
    return *obstacle.detail ? arena_printf(arena, "%s %s", obstacle.what, obstacle.detail) : obstacle.what;
}

const char *sim_explain(struct sim *sim, struct sim_pod *pod) {
    enum { MAX_KINDS = 8 };
    struct obstacle kinds[MAX_KINDS];
    int64_t counts[MAX_KINDS] = {0};
    size_t len = 0;
    for (size_t node = 0; node < sim->nodes.len; node++) {
        if (!sim->nodes.items[node].open || sim->nodes.items[node].withdrawn) continue;
        struct obstacle found = sim_obstacle(sim, pod, node);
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
        buf_printf(&text, "%s on %ld node%s", obstacle_text(sim->arena, kinds[i]), counts[i], plural(counts[i]));
    }
    return len ? arena_take(sim->arena, &text) : "there is none";
}
