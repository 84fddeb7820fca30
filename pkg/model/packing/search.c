/* Nodes are kept in blocks of 64, one bit each. A block is skipped whole if it has no open node that the pod may use,
 * or none with enough room; and each class of pod remembers how many of the first nodes are too full for it. */
#include "model/packing/search.h"

#include "model/packing/fit.h"

enum { BLOCK = 64 };

struct node_block {
    uint64_t open;
    int64_t most_free[RESOURCE_COUNT]; /* never less than any open node has */
};

struct filter_bits {
    uint64_t checked, allowed;
};

/* What fit_placement says of each node, for all pods that target the same ones. */
struct placement_filter {
    VEC(struct filter_bits) blocks;
};

/* Pods with the same requests, host ports and placement. */
struct pod_class {
    struct sim_pod *without_requests; /* the same pod with no requests, if it has host ports */
    struct placement_filter *target;
    size_t first, full_until; /* the nodes in this range have no room for it */
    uint64_t generation;      /* the range holds only while this is the search's generation */
};

struct node_search {
    VEC(struct node_block) blocks;
    struct id_map target_by_id, classes;
    VEC(struct placement_filter *) targets;
    uint64_t generation;
    size_t withdrawn;      /* the node that was last withdrawn, or NO_NODE */
    sim_pod_list searched; /* the pods searched for since it was withdrawn */
    struct {
        const struct topology_peers *peers;
        const struct pod_class *class;
        size_t node;
    } last;
};

struct node_search *search_new(struct arena *arena) {
    struct node_search *search = ARENA_NEW(arena, struct node_search);
    *search = (struct node_search){.generation = 1, .withdrawn = NO_NODE};
    return search;
}

static uint64_t bit_of(size_t node) { return UINT64_C(1) << node % BLOCK; }

static void note_room(struct node_block *block, const struct sim_node *node) {
    if ((int64_t)node->pods.len >= node->facts->max_pods) return;
    RESOURCE_EACH (r)
        block->most_free[r] = MAX(block->most_free[r], MAX(node->facts->allocatable.of[r] - node->requested.of[r], 0));
}

void search_room_appeared(struct sim *sim, size_t node) {
    struct node_search *search = sim->search;
    while (search->blocks.len <= node / BLOCK) *VEC_PUSH(sim->arena, &search->blocks) = (struct node_block){0};
    if (!sim->nodes.items[node].open || sim->nodes.items[node].withdrawn) return;
    struct node_block *block = &search->blocks.items[node / BLOCK];
    block->open |= bit_of(node);
    note_room(block, &sim->nodes.items[node]);
}

void search_node_withdrawn(struct sim *sim, size_t node) {
    sim->search->blocks.items[node / BLOCK].open &= ~bit_of(node);
    sim->search->withdrawn = node;
    search_restart(sim);
    sim->search->searched.len = 0;
}

/* Searches made while the node was away passed over it, though it may have room. */
void search_node_returned(struct sim *sim, size_t node) {
    struct node_search *search = sim->search;
    search_room_appeared(sim, node);
    if (search->withdrawn != node) search_forget_full(sim);
    VEC_EACH (pod, &search->searched) {
        struct pod_class *class = (*pod)->class;
        if (node >= class->first && node < class->full_until && !fit_room(*pod, &sim->nodes.items[node]).what)
            class->full_until = node;
    }
    search->withdrawn = NO_NODE;
}

void search_restart(struct sim *sim) { sim->search->last.peers = NULL; }

void search_forget_full(struct sim *sim) { sim->search->generation++; }

void search_nodes_dropped(struct sim *sim) {
    search_forget_full(sim);
    VEC_EACH (target, &sim->search->targets) (*target)->blocks.len = MIN((*target)->blocks.len, sim->nodes.len / BLOCK);
}

static struct pod_class *class_of(struct sim *sim, struct sim_pod *pod) {
    if (pod->class) return pod->class;
    struct node_search *search = sim->search;
    uint64_t target_id = id_mix(pod->facts->placement_id, pod->volumes->id);
    struct id_slot *class = id_map_at(sim->arena, &search->classes, id_mix(target_id, pod->facts->size_id));
    if (class->value) return pod->class = class->value;
    struct id_slot *target = id_map_at(sim->arena, &search->target_by_id, target_id);
    if (!target->value)
        *VEC_PUSH(sim->arena, &search->targets) = target->value = ARENA_NEW(sim->arena, struct placement_filter);
    pod->class = class->value = ARENA_NEW(sim->arena, struct pod_class);
    pod->class->target = target->value;
    return pod->class;
}

/* Those among the block's nodes that the pod may use. */
static uint64_t allowed_among(struct sim *sim, struct sim_pod *pod, size_t block, uint64_t nodes) {
    struct placement_filter *target = pod->class->target;
    while (target->blocks.len <= block) *VEC_PUSH(sim->arena, &target->blocks) = (struct filter_bits){0};
    struct filter_bits *bits = &target->blocks.items[block];
    for (uint64_t rest = nodes & ~bits->checked; rest; rest &= rest - 1) {
        size_t node = block * BLOCK + (size_t)__builtin_ctzll(rest);
        if (!fit_placement(pod, sim->nodes.items[node].facts).what) bits->allowed |= bit_of(node);
    }
    bits->checked |= nodes;
    return nodes & bits->allowed;
}

static void measure_room(struct sim *sim, size_t index) {
    struct node_block *block = &sim->search->blocks.items[index];
    RESOURCE_EACH (r) block->most_free[r] = -1;
    for (uint64_t rest = block->open; rest; rest &= rest - 1)
        note_room(block, &sim->nodes.items[index * BLOCK + (size_t)__builtin_ctzll(rest)]);
}

/* The first open node in [from, end) that the pod may use and that has room, or `end`. */
static size_t next_with_room(struct sim *sim, struct sim_pod *pod, size_t from, size_t end) {
    const int64_t *wanted = pod->facts->requests.of;
    for (; from < end; from += BLOCK - from % BLOCK) {
        size_t index = from / BLOCK;
        const struct node_block *block = &sim->search->blocks.items[index];
        if (wanted[RESOURCE_CPU] > block->most_free[RESOURCE_CPU] ||
            wanted[RESOURCE_MEMORY] > block->most_free[RESOURCE_MEMORY])
            continue;
        uint64_t nodes = allowed_among(sim, pod, index, block->open & ~(bit_of(from) - 1));
        for (uint64_t rest = nodes; rest; rest &= rest - 1) {
            size_t node = index * BLOCK + (size_t)__builtin_ctzll(rest);
            if (!fit_room(pod, &sim->nodes.items[node]).what) return MIN(node, end);
        }
        if (nodes) measure_room(sim, index);
    }
    return end;
}

static size_t next_fitting(struct sim *sim, struct sim_pod *pod, size_t from, size_t end) {
    for (size_t node = from; (node = next_with_room(sim, pod, node, end)) < end; node++)
        if (!topology_check(sim->topology, pod->peers, node)) return node;
    return NO_NODE;
}

/* The same pod with no requests. Where its host ports are taken, they are taken for pods of every size. */
static struct sim_pod *without_requests(struct sim *sim, const struct sim_pod *pod) {
    struct pod_scheduling *facts = ARENA_NEW(sim->arena, struct pod_scheduling);
    *facts = *pod->facts;
    facts->requests = (struct resource_list){0};
    facts->size_id = facts->ports_id;
    struct sim_pod *copy = ARENA_NEW(sim->arena, struct sim_pod);
    *copy = (struct sim_pod){.meta = pod->meta, .facts = facts, .peers = pod->peers, .volumes = pod->volumes};
    return copy;
}

/* The first node from `first` on that has room for the pod, given that none before `at_least` has. */
static size_t first_with_room(struct sim *sim, struct sim_pod *pod, size_t first, size_t at_least) {
    struct node_search *search = sim->search;
    struct pod_class *class = class_of(sim, pod);
    if (class->generation != search->generation || class->first != first) {
        class->first = class->full_until = first;
        class->generation = search->generation;
    }
    if (search->withdrawn != NO_NODE) *VEC_PUSH(sim->arena, &search->searched) = pod;
    return class->full_until = next_with_room(sim, pod, MAX(class->full_until, at_least), sim->nodes.len);
}

/* Replicas that keep to separate nodes resume after the last one's node, instead of meeting all the earlier ones. Those
 * that spread over zones must not: they would leave one pod on each node, and no node whole for a large pod. */
static bool may_resume(const struct node_search *search, const struct sim_pod *pod) {
    if (search->last.peers != pod->peers || search->last.class != pod->class) return false;
    VEC_EACH (spread, &pod->facts->rules->spreads)
        if (text_equal(spread->term.topology_key, NODE_HOSTNAME_LABEL)) return true;
    return !pod->facts->rules->spreads.len;
}

size_t search_find_node(struct sim *sim, struct sim_pod *pod, size_t first) {
    if (pod->volumes->impossible) return NO_NODE;
    struct node_search *search = sim->search;
    struct pod_class *class = class_of(sim, pod);
    if (pod->facts->rules->ports.len && !class->without_requests) class->without_requests = without_requests(sim, pod);
    size_t ports_free = class->without_requests ? first_with_room(sim, class->without_requests, first, first) : first;
    size_t end = sim->nodes.len, low = first_with_room(sim, pod, first, ports_free);

    bool resume = may_resume(search, pod) && search->last.node > low && search->last.node < end;
    size_t start = resume ? search->last.node : low;
    size_t found = next_fitting(sim, pod, start, end);
    if (found == NO_NODE) found = next_fitting(sim, pod, low, start);
    search->last.peers = pod->peers;
    search->last.class = class;
    search->last.node = found;
    return found;
}
