#include "model/packing/topology.h"

#include "model/packing/selector_index.h"

enum { NO_DOMAIN = -1 };

/* The nodes, divided by the value of one label. A spread constraint leaves out those that its pod cannot use. */
struct division {
    const char *key;
    const struct pod_facts *pod; /* with `spread`, for a spread constraint */
    const struct spread *spread;
    struct id_map domain_by_value;
    VEC(int32_t) domain_of_node;
    VEC(int32_t) nodes_in_domain;
    int64_t live_domains;
};

/* The pods in each domain that match all of some terms. */
struct tally {
    const struct pod_term *terms;
    size_t term_count;
    struct division *division;
    bool skips_terminating;
    struct id_map matching;
    struct id_map repelling;         /* pods that have the term as anti-affinity */
    VEC(int32_t) domains_with_count; /* indexed by the count; [0] is unused */
    int64_t occupied_domains;
};
typedef VEC(struct tally *) tally_list;

struct peers {
    const struct record *meta;
    const struct pod_facts *pod;
    tally_list affinity, anti_affinity, spreads;
    tally_list counted_by;
    bool resolved;
};

struct topology {
    struct arena *arena;
    const struct world *world;
    struct id_map division_by_id, tally_by_id;
    VEC(struct division *) divisions;
    struct selector_index tallies;
    item_list found;
};

struct topology *topology_new(struct arena *arena, const struct world *world) {
    struct topology *topology = ARENA_NEW(arena, struct topology);
    topology->arena = arena;
    topology->world = world;
    return topology;
}

static uint64_t division_id(const char *key, const struct pod_facts *pod, const struct spread *spread) {
    uint64_t id = id_mix_text(0, key);
    if (!spread) return id;
    id = id_mix(id_mix(id_mix(id, pod->targets_id), spread->honours_affinity), spread->honours_taints);
    VEC_EACH (other, &pod->rules->spreads) id = id_mix_text(id, other->term.topology_key);
    return id;
}

static struct division *division_for(struct topology *topology, const char *key, const struct pod_facts *pod,
                                     const struct spread *spread) {
    struct id_slot *slot = id_map_at(topology->arena, &topology->division_by_id, division_id(key, pod, spread));
    if (slot->value) return slot->value;
    struct division *division = slot->value = ARENA_NEW(topology->arena, struct division);
    *division = (struct division){.key = key, .pod = pod, .spread = spread};
    return *VEC_PUSH(topology->arena, &topology->divisions) = division;
}

static struct tally *tally_for(struct topology *topology, const struct pod_term *terms, size_t count,
                               struct division *division) {
    uint64_t id = id_mix(0, (uintptr_t)division);
    for (size_t i = 0; i < count; i++) id = id_mix(id, terms[i].id);
    struct id_slot *slot = id_map_at(topology->arena, &topology->tally_by_id, id);
    if (slot->value) return slot->value;
    struct tally *tally = slot->value = ARENA_NEW(topology->arena, struct tally);
    *tally = (struct tally){terms, count, division, .skips_terminating = division->spread != NULL};
    bool one_namespace = terms->namespaces.len == 1 && !terms->namespace_selector;
    selector_index_add(topology->arena, &topology->tallies, one_namespace ? terms->namespaces.items[0] : "",
                       &terms->pods, tally);
    return tally;
}

struct peers *topology_declare(struct topology *topology, struct known_pod known) {
    const struct pod_facts *pod = known.facts;
    struct arena *arena = topology->arena;
    const struct pod_rules *rules = pod->rules;
    struct peers *peers = ARENA_NEW(arena, struct peers);
    *peers = (struct peers){.meta = known.meta, .pod = pod};
    /* As in the scheduler, a pod satisfies affinity only if it matches all of the terms. */
    VEC_EACH (term, &rules->affinity)
        *VEC_PUSH(arena, &peers->affinity) = tally_for(topology, rules->affinity.items, rules->affinity.len,
                                                       division_for(topology, term->topology_key, NULL, NULL));
    VEC_EACH (term, &rules->anti_affinity)
        *VEC_PUSH(arena, &peers->anti_affinity) =
            tally_for(topology, term, 1, division_for(topology, term->topology_key, NULL, NULL));
    VEC_EACH (spread, &rules->spreads)
        *VEC_PUSH(arena, &peers->spreads) =
            tally_for(topology, &spread->term, 1, division_for(topology, spread->term.topology_key, pod, spread));
    return peers;
}

static bool term_covers_namespace(const struct world *world, const struct pod_term *term, const char *namespace) {
    VEC_EACH (name, &term->namespaces)
        if (text_equal(*name, namespace)) return true;
    if (!term->namespace_selector) return false;
    const struct labels none = {0}, *labels = world_find(&world->namespace_labels, "", namespace);
    return selector_matches(term->namespace_selector, labels ? labels : &none);
}

static bool tally_matches(const struct world *world, const struct tally *tally, const struct record *pod) {
    for (const struct pod_term *term = tally->terms; term < tally->terms + tally->term_count; term++)
        if (!term_covers_namespace(world, term, pod->namespace) || !selector_matches(&term->pods, &pod->labels))
            return false;
    return true;
}

static const tally_list *counted_by(struct topology *topology, struct peers *peers) {
    if (peers->resolved) return &peers->counted_by;
    peers->resolved = true;
    const struct record *pod = peers->meta;
    selector_index_find(topology->arena, &topology->tallies, pod->namespace, &pod->labels, &topology->found);
    VEC_EACH (item, &topology->found) {
        struct tally *tally = *item;
        if (tally->skips_terminating && pod->deleted) continue;
        if (tally_matches(topology->world, tally, pod)) *VEC_PUSH(topology->arena, &peers->counted_by) = tally;
    }
    return &peers->counted_by;
}

static bool spread_considers(const struct division *division, const struct node *node) {
    VEC_EACH (spread, &division->pod->rules->spreads)
        if (!labels_get(&node->meta.labels, spread->term.topology_key)) return false;
    const struct placement *placement = &division->pod->placement;
    if (division->spread->honours_affinity && !placement_selects(placement, node->meta.name, &node->meta.labels))
        return false;
    return !division->spread->honours_taints || !placement_untolerated(placement, &node->taints);
}

static int32_t find_domain(struct arena *arena, struct division *division, const struct node *node) {
    const char *value = labels_get(&node->meta.labels, division->key);
    if (!value || (division->spread && !spread_considers(division, node))) return NO_DOMAIN;
    struct id_slot *slot = id_map_at(arena, &division->domain_by_value, id_mix_text(0, value));
    if (!slot->count) {
        *VEC_PUSH(arena, &division->nodes_in_domain) = 0;
        slot->count = (int64_t)division->nodes_in_domain.len;
    }
    return (int32_t)slot->count - 1;
}

void topology_set_node(struct topology *topology, size_t index, const struct node *node) {
    VEC_EACH (each, &topology->divisions) {
        struct division *division = *each;
        division->domain_of_node.len = index;
        *VEC_PUSH(topology->arena, &division->domain_of_node) = find_domain(topology->arena, division, node);
    }
}

void topology_count_node(struct topology *topology, size_t index, int change) {
    VEC_EACH (each, &topology->divisions) {
        struct division *division = *each;
        int32_t domain = division->domain_of_node.items[index];
        if (domain == NO_DOMAIN) continue;
        int32_t *nodes = &division->nodes_in_domain.items[domain];
        division->live_domains += (*nodes + change > 0) - (*nodes > 0);
        *nodes += change;
    }
}

static int32_t domain_of(const struct tally *tally, size_t index) {
    return tally->division->domain_of_node.items[index];
}

static int64_t count_in(const struct id_map *counts, int32_t domain) {
    return domain == NO_DOMAIN ? 0 : id_map_get(counts, id_mix(0, (uint64_t)domain)).count;
}

static int64_t *count_at(struct arena *arena, struct id_map *counts, int32_t domain) {
    return &id_map_at(arena, counts, id_mix(0, (uint64_t)domain))->count;
}

static void count_match(struct arena *arena, struct tally *tally, int32_t domain, int change) {
    int64_t *count = count_at(arena, &tally->matching, domain), before = *count;
    *count += change;
    while ((int64_t)tally->domains_with_count.len <= MAX(before, *count))
        *VEC_PUSH(arena, &tally->domains_with_count) = 0;
    tally->domains_with_count.items[before]--;
    tally->domains_with_count.items[*count]++;
    tally->occupied_domains += (*count > 0) - (before > 0);
}

void topology_count_pod(struct topology *topology, struct peers *peers, size_t index, int change) {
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

static bool list_holds(const tally_list *list, const struct tally *tally) {
    VEC_EACH (each, list)
        if (*each == tally) return true;
    return false;
}

static bool affinity_allows(const struct peers *peers, size_t index) {
    bool satisfied = true, first_of_its_set = true;
    VEC_EACH (tally, &peers->affinity) {
        int32_t domain = domain_of(*tally, index);
        if (domain == NO_DOMAIN) return false;
        satisfied &= count_in(&(*tally)->matching, domain) > 0;
        first_of_its_set &= (*tally)->occupied_domains == 0 && list_holds(&peers->counted_by, *tally);
    }
    return satisfied || first_of_its_set;
}

static int64_t least_count(const struct tally *tally, int64_t min_domains) {
    int64_t domains = tally->division->live_domains;
    if (domains < min_domains || tally->occupied_domains < domains) return 0;
    for (size_t count = 1; count < tally->domains_with_count.len; count++)
        if (tally->domains_with_count.items[count] > 0) return (int64_t)count;
    return 0;
}

static bool spread_allows(const struct peers *peers, size_t index) {
    for (size_t i = 0; i < peers->spreads.len; i++) {
        const struct spread *spread = &peers->pod->rules->spreads.items[i];
        const struct tally *tally = peers->spreads.items[i];
        int32_t domain = domain_of(tally, index);
        if (domain == NO_DOMAIN) return false;
        int64_t here = count_in(&tally->matching, domain) + list_holds(&peers->counted_by, tally);
        if (here > spread->max_skew && here - least_count(tally, spread->min_domains) > spread->max_skew) return false;
    }
    return true;
}

bool topology_concerns(struct topology *topology, struct peers *peers) {
    return peers->affinity.len || peers->anti_affinity.len || peers->spreads.len || counted_by(topology, peers)->len;
}

const char *topology_obstacle(struct topology *topology, struct peers *peers, size_t index) {
    VEC_EACH (tally, &peers->anti_affinity)
        if (count_in(&(*tally)->matching, domain_of(*tally, index)) > 0) return "its pod anti-affinity";
    const tally_list *tallies = counted_by(topology, peers);
    VEC_EACH (tally, tallies)
        if (count_in(&(*tally)->repelling, domain_of(*tally, index)) > 0) return "another pod's anti-affinity";
    if (!affinity_allows(peers, index)) return "its pod affinity";
    return spread_allows(peers, index) ? NULL : "its topology spread";
}
