/* Nodes are kept in blocks of 64, one bit each. A block is skipped whole if it has no open node that the pod may use,
 * or none with enough room; and each shape of pod remembers how many of the first nodes are too full for it. */
#include "model/packing/search.h"

#include "model/packing/fit.h"

enum { BLOCK = 64 };

struct block {
    uint64_t open;
    int64_t most_free[RESOURCE_COUNT]; /* never less than any open node has */
};

struct verdicts {
    uint64_t judged, allowed;
};

/* What fit_target says of each node, for all pods that target the same ones. */
struct target {
    VEC(struct verdicts) blocks;
};

struct shape {
    struct sim_pod *weightless; /* for a shape with host ports */
    struct target *target;
    size_t first, full_until; /* the nodes in this range have no room for it */
    uint64_t era;             /* when that was learnt */
};

struct search {
    VEC(struct block) blocks;
    struct id_map target_by_id;
    VEC(struct target *) targets;
    uint64_t era;
    size_t withdrawn;      /* the latest such node */
    sim_pod_list searched; /* since then */
    struct {
        const struct peers *peers;
        size_t node;
    } last;
};

struct search *search_new(struct arena *arena) {
    struct search *search = ARENA_NEW(arena, struct search);
    *search = (struct search){.era = 1, .withdrawn = NO_NODE};
    return search;
}

static uint64_t bit_of(size_t node) { return UINT64_C(1) << node % BLOCK; }

static void note_room(struct block *block, const struct sim_node *node) {
    if ((int64_t)node->pods.len >= node->facts->max_pods) return;
    RESOURCE_EACH (r)
        block->most_free[r] = MAX(block->most_free[r], MAX(node->facts->allocatable.of[r] - node->requested.of[r], 0));
}

void search_room_appeared(struct sim *sim, size_t node) {
    struct search *search = sim->search;
    while (search->blocks.len <= node / BLOCK) *VEC_PUSH(sim->arena, &search->blocks) = (struct block){0};
    if (!sim->nodes.items[node].open || sim->nodes.items[node].withdrawn) return;
    struct block *block = &search->blocks.items[node / BLOCK];
    block->open |= bit_of(node);
    note_room(block, &sim->nodes.items[node]);
}

void search_node_withdrawn(struct sim *sim, size_t node) {
    sim->search->blocks.items[node / BLOCK].open &= ~bit_of(node);
    sim->search->withdrawn = node;
    sim->search->searched.len = 0;
}

/* Searches made while the node was away passed over it, though it may have room. */
void search_node_returned(struct sim *sim, size_t node) {
    struct search *search = sim->search;
    search_room_appeared(sim, node);
    if (search->withdrawn != node) search_forget_full(sim);
    VEC_EACH (pod, &search->searched) {
        struct shape *shape = (*pod)->shape;
        if (node >= shape->first && node < shape->full_until && !fit_room(*pod, &sim->nodes.items[node]).what)
            shape->full_until = node;
    }
    search->withdrawn = NO_NODE;
}

void search_forget_full(struct sim *sim) { sim->search->era++; }

void search_nodes_dropped(struct sim *sim) {
    search_forget_full(sim);
    VEC_EACH (target, &sim->search->targets) (*target)->blocks.len = MIN((*target)->blocks.len, sim->nodes.len / BLOCK);
}

static struct shape *shape_of(struct sim *sim, struct sim_pod *pod) {
    if (pod->shape) return pod->shape;
    struct search *search = sim->search;
    uint64_t target_id = id_mix(pod->facts->targets_id, pod->volumes->id);
    struct id_slot *shape = id_map_at(sim->arena, &sim->shapes, id_mix(target_id, pod->facts->size_id));
    if (shape->value) return pod->shape = shape->value;
    struct id_slot *target = id_map_at(sim->arena, &search->target_by_id, target_id);
    if (!target->value) *VEC_PUSH(sim->arena, &search->targets) = target->value = ARENA_NEW(sim->arena, struct target);
    pod->shape = shape->value = ARENA_NEW(sim->arena, struct shape);
    pod->shape->target = target->value;
    return pod->shape;
}

/* Those among the block's nodes that the pod may use. */
static uint64_t allowed_among(struct sim *sim, struct sim_pod *pod, size_t block, uint64_t nodes) {
    struct target *target = pod->shape->target;
    while (target->blocks.len <= block) *VEC_PUSH(sim->arena, &target->blocks) = (struct verdicts){0};
    struct verdicts *verdicts = &target->blocks.items[block];
    for (uint64_t rest = nodes & ~verdicts->judged; rest; rest &= rest - 1) {
        size_t node = block * BLOCK + (size_t)__builtin_ctzll(rest);
        if (!fit_target(pod, sim->nodes.items[node].facts).what) verdicts->allowed |= bit_of(node);
    }
    verdicts->judged |= nodes;
    return nodes & verdicts->allowed;
}

static void measure_room(struct sim *sim, size_t index) {
    struct block *block = &sim->search->blocks.items[index];
    RESOURCE_EACH (r) block->most_free[r] = -1;
    for (uint64_t rest = block->open; rest; rest &= rest - 1)
        note_room(block, &sim->nodes.items[index * BLOCK + (size_t)__builtin_ctzll(rest)]);
}

/* The first open node in [from, end) that the pod may use and that has room, or `end`. */
static size_t next_with_room(struct sim *sim, struct sim_pod *pod, size_t from, size_t end) {
    const int64_t *wanted = pod->facts->requests.of;
    for (; from < end; from += BLOCK - from % BLOCK) {
        size_t index = from / BLOCK;
        const struct block *block = &sim->search->blocks.items[index];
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
        if (!topology_obstacle(sim->topology, pod->peers, node)) return node;
    return NO_NODE;
}

/* The same pod with no requests. Where its host ports are taken, they are taken for pods of every size. */
static struct sim_pod *weightless(struct sim *sim, const struct sim_pod *pod) {
    struct pod_facts *facts = ARENA_NEW(sim->arena, struct pod_facts);
    *facts = *pod->facts;
    facts->requests = (struct resource_list){0};
    facts->size_id = facts->ports_id;
    struct sim_pod *copy = ARENA_NEW(sim->arena, struct sim_pod);
    *copy = (struct sim_pod){pod->meta, facts, pod->peers, pod->volumes};
    return copy;
}

/* The first node from `first` on that has room for the pod, given that none before `at_least` has. */
static size_t first_with_room(struct sim *sim, struct sim_pod *pod, size_t first, size_t at_least) {
    struct search *search = sim->search;
    struct shape *shape = shape_of(sim, pod);
    if (shape->era != search->era || shape->first != first) {
        shape->first = shape->full_until = first;
        shape->era = search->era;
    }
    if (search->withdrawn != NO_NODE) *VEC_PUSH(sim->arena, &search->searched) = pod;
    return shape->full_until = next_with_room(sim, pod, MAX(shape->full_until, at_least), sim->nodes.len);
}

size_t sim_find(struct sim *sim, struct sim_pod *pod, size_t first) {
    if (pod->volumes->impossible) return NO_NODE;
    struct search *search = sim->search;
    struct shape *shape = shape_of(sim, pod);
    if (pod->facts->rules->ports.len && !shape->weightless) shape->weightless = weightless(sim, pod);
    size_t ports_free = shape->weightless ? first_with_room(sim, shape->weightless, first, first) : first;
    size_t end = sim->nodes.len, low = first_with_room(sim, pod, first, ports_free);

    /* Replicas that avoid one another resume after the last one's node, instead of meeting all the earlier ones. */
    bool resume = search->last.peers == pod->peers && search->last.node > low && search->last.node < end;
    size_t start = resume ? search->last.node : low;
    size_t found = next_fitting(sim, pod, start, end);
    if (found == NO_NODE) found = next_fitting(sim, pod, low, start);
    search->last.peers = pod->peers;
    search->last.node = found;
    return found;
}
