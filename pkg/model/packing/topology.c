#include "model/packing/topology.h"

#include "model/packing/selector_index.h"

enum { NO_DOMAIN = -1 };

/* The nodes, divided by the value of one label. A spread constraint leaves out those that its pod cannot use. */
struct topology_domains {
    const char *key;
    const struct pod_scheduling *pod; /* with `spread`, for a spread constraint */
    const struct spread_constraint *spread;
    struct id_map domain_by_value;
    VEC(int32_t) domain_of_node;
    VEC(int32_t) nodes_in_domain;
    int64_t live_domains;
};

/* The pods in each domain that match all of some terms. */
struct term_counts {
    const struct pod_term *terms;
    size_t term_count;
    struct topology_domains *domains;
    bool skips_terminating;
    struct id_map matching;
    struct id_map repelling;         /* pods that have the term as anti-affinity */
    VEC(int32_t) domains_with_count; /* indexed by the count; [0] is unused */
    int64_t occupied_domains;
};
typedef VEC(struct term_counts *) tally_list;

struct topology_peers {
    const struct record *meta;
    const struct pod_scheduling *pod;
    tally_list affinity, anti_affinity, spreads;
    tally_list counted_by;
    bool resolved;
};

struct topology {
    struct arena *arena;
    const struct cluster_snapshot *snapshot;
    struct id_map domains_by_id, tally_by_id;
    VEC(struct topology_domains *) all_domains;
    struct selector_index tallies;
    item_list found;
};

struct topology *topology_new(struct arena *arena, const struct cluster_snapshot *snapshot) {
    struct topology *topology = ARENA_NEW(arena, struct topology);
    topology->arena = arena;
    topology->snapshot = snapshot;
    return topology;
}

static uint64_t domains_id(const char *key, const struct pod_scheduling *pod, const struct spread_constraint *spread) {
    uint64_t id = id_mix_text(0, key);
    if (!spread) return id;
    id = id_mix(id_mix(id_mix(id, pod->placement_id), spread->honours_affinity), spread->honours_taints);
    VEC_EACH (other, &pod->rules->spreads) id = id_mix_text(id, other->term.topology_key);
    return id;
}

static struct topology_domains *domains_for(struct topology *topology, const char *key,
                                            const struct pod_scheduling *pod, const struct spread_constraint *spread) {
    struct id_slot *slot = id_map_at(topology->arena, &topology->domains_by_id, domains_id(key, pod, spread));
    if (slot->value) return slot->value;
    struct topology_domains *domains = slot->value = ARENA_NEW(topology->arena, struct topology_domains);
    *domains = (struct topology_domains){.key = key, .pod = pod, .spread = spread};
    return *VEC_PUSH(topology->arena, &topology->all_domains) = domains;
}

static struct term_counts *tally_for(struct topology *topology, const struct pod_term *terms, size_t count,
                                     struct topology_domains *domains) {
    uint64_t id = id_mix(0, (uintptr_t)domains);
    for (size_t i = 0; i < count; i++) id = id_mix(id, terms[i].id);
    struct id_slot *slot = id_map_at(topology->arena, &topology->tally_by_id, id);
    if (slot->value) return slot->value;
    struct term_counts *tally = slot->value = ARENA_NEW(topology->arena, struct term_counts);
    *tally = (struct term_counts){
        .terms = terms, .term_count = count, .domains = domains, .skips_terminating = domains->spread != NULL};
    bool one_namespace = terms->namespaces.len == 1 && !terms->namespace_selector;
    selector_index_add(topology->arena, &topology->tallies, one_namespace ? terms->namespaces.items[0] : "",
                       &terms->pods, tally);
    return tally;
}

struct topology_peers *topology_declare(struct topology *topology, struct known_pod known) {
    const struct pod_scheduling *pod = known.facts;
    struct arena *arena = topology->arena;
    const struct pod_rules *rules = pod->rules;
    struct topology_peers *peers = ARENA_NEW(arena, struct topology_peers);
    *peers = (struct topology_peers){.meta = known.meta, .pod = pod};
    /* As in the scheduler, a pod satisfies affinity only if it matches all of the terms. */
    VEC_EACH (term, &rules->affinity)
        *VEC_PUSH(arena, &peers->affinity) = tally_for(topology, rules->affinity.items, rules->affinity.len,
                                                       domains_for(topology, term->topology_key, NULL, NULL));
    VEC_EACH (term, &rules->anti_affinity)
        *VEC_PUSH(arena, &peers->anti_affinity) =
            tally_for(topology, term, 1, domains_for(topology, term->topology_key, NULL, NULL));
    VEC_EACH (spread, &rules->spreads)
        *VEC_PUSH(arena, &peers->spreads) =
            tally_for(topology, &spread->term, 1, domains_for(topology, spread->term.topology_key, pod, spread));
    return peers;
}

static bool term_covers_namespace(const struct cluster_snapshot *snapshot, const struct pod_term *term,
                                  const char *namespace) {
    VEC_EACH (name, &term->namespaces)
        if (text_equal(*name, namespace)) return true;
    if (!term->namespace_selector) return false;
    const struct record *found = id_map_find(&snapshot->namespaces, "", namespace);
    return selector_matches(term->namespace_selector, found ? &found->labels : &(struct labels){0});
}

static bool tally_matches(const struct cluster_snapshot *snapshot, const struct term_counts *tally,
                          const struct record *pod) {
    for (const struct pod_term *term = tally->terms; term < tally->terms + tally->term_count; term++)
        if (!term_covers_namespace(snapshot, term, pod->namespace) || !selector_matches(&term->pods, &pod->labels))
            return false;
    return true;
}

static const tally_list *counted_by(struct topology *topology, struct topology_peers *peers) {
    if (peers->resolved) return &peers->counted_by;
    peers->resolved = true;
    const struct record *pod = peers->meta;
    selector_index_find(topology->arena, &topology->tallies, pod->namespace, &pod->labels, &topology->found);
    VEC_EACH (item, &topology->found) {
        struct term_counts *tally = *item;
        if (tally->skips_terminating && pod->deleted) continue;
        if (tally_matches(topology->snapshot, tally, pod)) *VEC_PUSH(topology->arena, &peers->counted_by) = tally;
    }
    return &peers->counted_by;
}

static bool spread_considers(const struct topology_domains *domains, const struct node *node) {
    VEC_EACH (spread, &domains->pod->rules->spreads)
        if (!labels_get(&node->meta.labels, spread->term.topology_key)) return false;
    const struct placement *placement = &domains->pod->placement;
    if (domains->spread->honours_affinity && !placement_selects(placement, node->meta.name, &node->meta.labels))
        return false;
    return !domains->spread->honours_taints || !placement_untolerated(placement, &node->taints);
}

static int32_t find_domain(struct arena *arena, struct topology_domains *domains, const struct node *node) {
    const char *value = labels_get(&node->meta.labels, domains->key);
    if (!value || (domains->spread && !spread_considers(domains, node))) return NO_DOMAIN;
    struct id_slot *slot = id_map_at(arena, &domains->domain_by_value, id_mix_text(0, value));
    if (!slot->count) {
        *VEC_PUSH(arena, &domains->nodes_in_domain) = 0;
        slot->count = (int64_t)domains->nodes_in_domain.len;
    }
    return (int32_t)slot->count - 1;
}

void topology_set_node(struct topology *topology, size_t index, const struct node *node) {
    VEC_EACH (each, &topology->all_domains) {
        struct topology_domains *domains = *each;
        domains->domain_of_node.len = index;
        *VEC_PUSH(topology->arena, &domains->domain_of_node) = find_domain(topology->arena, domains, node);
    }
}

void topology_count_node(struct topology *topology, size_t index, int change) {
    VEC_EACH (each, &topology->all_domains) {
        struct topology_domains *domains = *each;
        int32_t domain = domains->domain_of_node.items[index];
        if (domain == NO_DOMAIN) continue;
        int32_t *nodes = &domains->nodes_in_domain.items[domain];
        domains->live_domains += (*nodes + change > 0) - (*nodes > 0);
        *nodes += change;
    }
}

static int32_t domain_of(const struct term_counts *tally, size_t index) {
    return tally->domains->domain_of_node.items[index];
}

static int64_t count_in(const struct id_map *counts, int32_t domain) {
    return domain == NO_DOMAIN ? 0 : id_map_get(counts, id_mix(0, (uint64_t)domain)).count;
}

static int64_t *count_at(struct arena *arena, struct id_map *counts, int32_t domain) {
    return &id_map_at(arena, counts, id_mix(0, (uint64_t)domain))->count;
}

static void count_match(struct arena *arena, struct term_counts *tally, int32_t domain, int change) {
    int64_t *count = count_at(arena, &tally->matching, domain), before = *count;
    *count += change;
    while ((int64_t)tally->domains_with_count.len <= MAX(before, *count))
        *VEC_PUSH(arena, &tally->domains_with_count) = 0;
    tally->domains_with_count.items[before]--;
    tally->domains_with_count.items[*count]++;
    tally->occupied_domains += (*count > 0) - (before > 0);
}

void topology_count_pod(struct topology *topology, struct topology_peers *peers, size_t index, int change) {
    const tally_list *tallies = counted_by(topology, peers);
    VEC_EACH (tally, tallies) {
        int32_t domain = domain_of(*tally, index);
        if (domain != NO_DOMAIN) count_match(topology->arena, *tally, domain, change);
    }
    VEC_EACH (tally, &peers->anti_affinity) {
        int32_t domain = domain_of(*tally, index);
        if (domain != NO_DOMAIN) *count_at(topology->arena, &(*tally)->repelling, domain) += change;
    }
}

static bool list_holds(const tally_list *list, const struct term_counts *tally) {
    VEC_EACH (each, list)
        if (*each == tally) return true;
    return false;
}

static bool affinity_allows(const struct topology_peers *peers, size_t index) {
    bool satisfied = true, first_of_its_set = true;
    VEC_EACH (tally, &peers->affinity) {
        int32_t domain = domain_of(*tally, index);
        if (domain == NO_DOMAIN) return false;
        satisfied &= count_in(&(*tally)->matching, domain) > 0;
        first_of_its_set &= (*tally)->occupied_domains == 0 && list_holds(&peers->counted_by, *tally);
    }
    return satisfied || first_of_its_set;
}

static int64_t least_count(const struct term_counts *tally, int64_t min_domains) {
    int64_t live = tally->domains->live_domains;
    if (live < min_domains || tally->occupied_domains < live) return 0;
    for (size_t count = 1; count < tally->domains_with_count.len; count++)
        if (tally->domains_with_count.items[count] > 0) return (int64_t)count;
    return 0;
}

static bool spread_allows(const struct topology_peers *peers, size_t index) {
    for (size_t i = 0; i < peers->spreads.len; i++) {
        const struct spread_constraint *spread = &peers->pod->rules->spreads.items[i];
        const struct term_counts *tally = peers->spreads.items[i];
        int32_t domain = domain_of(tally, index);
        if (domain == NO_DOMAIN) return false;
        int64_t here = count_in(&tally->matching, domain) + list_holds(&peers->counted_by, tally);
        if (here > spread->max_skew && here - least_count(tally, spread->min_domains) > spread->max_skew) return false;
    }
    return true;
}

bool topology_concerns(struct topology *topology, struct topology_peers *peers) {
    return peers->affinity.len || peers->anti_affinity.len || peers->spreads.len || counted_by(topology, peers)->len;
}

const char *topology_check(struct topology *topology, struct topology_peers *peers, size_t index) {
    VEC_EACH (tally, &peers->anti_affinity)
        if (count_in(&(*tally)->matching, domain_of(*tally, index)) > 0) return "its pod anti-affinity";
    const tally_list *tallies = counted_by(topology, peers);
    VEC_EACH (tally, tallies)
        if (count_in(&(*tally)->repelling, domain_of(*tally, index)) > 0) return "another pod's anti-affinity";
    if (!affinity_allows(peers, index)) return "its pod affinity";
    return spread_allows(peers, index) ? NULL : "its topology spread";
}
