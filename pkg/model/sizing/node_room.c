#include "model/sizing/node_room.h"

struct node_load {
    const struct node *node;
    int64_t standing[RESOURCE_COUNT];  /* By DaemonSets, at their new sizes, and by static pods. */
    int64_t shrinkage[RESOURCE_COUNT]; /* What the DaemonSets have yet to give back. */
    int64_t running[RESOURCE_COUNT];   /* By all its pods, with the DaemonSets' growth. */
    int64_t kept[RESOURCE_COUNT];      /* For the largest pod that must be able to come here. */
};

/* Nodes of which none has less of both resources than another. There are few, however large the cluster. */
struct roomiest {
    VEC(struct node_size) sizes;
    VEC(struct node_load *) loads;
};

/* The nodes that one kind of pod may use. */
struct node_pool {
    struct roomiest later, now; /* After the DaemonSets have shrunk, and before. */
};

void node_room_open(struct node_room *room, const struct snapshot *nodes) {
    *room = (struct node_room){0};
    /* A node that has only just registered reports no size. */
    SNAPSHOT_EACH (struct node, node, nodes)
        if (node->allocatable.of[RESOURCE_CPU] > 0 && node->allocatable.of[RESOURCE_MEMORY] > 0)
            VEC_PUSH(&room->arena, &room->nodes)->node = node;
    VEC_EACH (load, &room->nodes) map_put(&room->by_name, load->node->meta.name, load);
}

void node_room_close(struct node_room *room) {
    map_release(&room->by_name);
    map_release(&room->pools);
    arena_release(&room->arena);
}

static void add_requests(int64_t sum[RESOURCE_COUNT], const int64_t requests[RESOURCE_COUNT]) {
    RESOURCE_EACH (r) sum[r] = MIN(sum[r] + requests[r], POD_RESOURCES_MAX);
}

static bool could_run(const struct node_load *load, const struct pod_demand *pod,
                      const struct resource_list *requests) {
    return (text_empty(pod->node_name) || text_equal(pod->node_name, load->node->meta.name)) &&
           node_could_run(load->node, &pod->placement, requests);
}

static bool runs_on(const struct node_load *load, const struct pod_demand *daemon) {
    return could_run(load, daemon, &daemon->requests);
}

void node_room_add_daemon(struct node_room *room, const struct pod_demand *daemon) {
    VEC_EACH (load, &room->nodes)
        if (runs_on(load, daemon)) add_requests(load->standing, daemon->requests.of);
}

void node_room_add_static_pod(struct node_room *room, const char *node, const int64_t requests[RESOURCE_COUNT]) {
    struct node_load *load = map_get(&room->by_name, node);
    if (load) add_requests(load->standing, requests);
}

void node_room_add_running_pod(struct node_room *room, const char *node, const int64_t requests[RESOURCE_COUNT]) {
    struct node_load *load = map_get(&room->by_name, node);
    if (load) add_requests(load->running, requests);
}

static bool holds(const struct node_size *size, const int64_t requests[RESOURCE_COUNT]) {
    return size->allocatable[RESOURCE_CPU] >= requests[RESOURCE_CPU] &&
           size->allocatable[RESOURCE_MEMORY] >= requests[RESOURCE_MEMORY];
}

static struct node_load *first_that_holds(const struct roomiest *nodes, const int64_t requests[RESOURCE_COUNT]) {
    for (size_t i = 0; i < nodes->sizes.len; i++)
        if (holds(&nodes->sizes.items[i], requests)) return nodes->loads.items[i];
    return NULL;
}

static void offer(struct arena *arena, struct roomiest *nodes, struct node_load *load, struct node_size size) {
    if (first_that_holds(nodes, size.allocatable)) return;
    size_t kept = 0;
    for (size_t i = 0; i < nodes->sizes.len; i++) {
        if (holds(&size, nodes->sizes.items[i].allocatable)) continue;
        nodes->sizes.items[kept] = nodes->sizes.items[i];
        nodes->loads.items[kept++] = nodes->loads.items[i];
    }
    nodes->sizes.len = nodes->loads.len = kept;
    *VEC_PUSH(arena, &nodes->sizes) = size;
    *VEC_PUSH(arena, &nodes->loads) = load;
}

static const struct node_pool *pool_of(struct node_room *room, const struct pod_demand *pod) {
    struct node_pool *pool = map_get(&room->pools, pod->key);
    if (pool) return pool;
    pool = ARENA_NEW(&room->arena, struct node_pool);
    map_put(&room->pools, arena_text(&room->arena, pod->key), pool);
    const struct resource_list others = {.others = pod->requests.others};
    VEC_EACH (load, &room->nodes) {
        if (!could_run(load, pod, &others)) continue;
        struct node_size later, now;
        RESOURCE_EACH (r) {
            later.allocatable[r] = MAX(load->node->allocatable.of[r] - load->standing[r], 0);
            now.allocatable[r] = MAX(later.allocatable[r] - load->shrinkage[r], 0);
        }
        offer(&room->arena, &pool->later, load, later);
        offer(&room->arena, &pool->now, load, now);
    }
    return pool;
}

void node_room_keep_for(struct node_room *room, const struct pod_demand *pod) {
    struct node_load *load = first_that_holds(&pool_of(room, pod)->later, pod->requests.of);
    if (load)
        RESOURCE_EACH (r) load->kept[r] = MAX(load->kept[r], pod->requests.of[r]);
}

bool node_room_for_daemon(const struct node_room *room, const struct pod_demand *daemon, struct node_size *most) {
    bool has_node = false;
    VEC_EACH (load, &room->nodes) {
        if (!runs_on(load, daemon)) continue;
        RESOURCE_EACH (r) {
            int64_t taken = MAX(load->running[r], load->standing[r] + load->shrinkage[r] + load->kept[r]);
            int64_t here = daemon->requests.of[r] + MAX(load->node->allocatable.of[r] - taken, 0);
            most->allocatable[r] = has_node ? MIN(most->allocatable[r], here) : here;
        }
        has_node = true;
    }
    return has_node;
}

void node_room_resize_daemon(struct node_room *room, const struct pod_demand *daemon,
                             const int64_t requests[RESOURCE_COUNT]) {
    map_release(&room->pools);
    VEC_EACH (load, &room->nodes) {
        if (!runs_on(load, daemon)) continue;
        RESOURCE_EACH (r) {
            int64_t growth = requests[r] - daemon->requests.of[r];
            load->standing[r] += growth;
            *(growth > 0 ? &load->running[r] : &load->shrinkage[r]) += llabs(growth);
        }
    }
}

void node_room_for_pod(struct node_room *room, const struct pod_demand *pod, struct sizing_facts *facts) {
    const struct node_pool *pool = pool_of(room, pod);
    facts->nodes = pool->later.sizes.items;
    facts->node_count = pool->later.sizes.len;
}

bool node_room_awaits_daemons(struct node_room *room, const struct pod_demand *pod,
                              const int64_t requests[RESOURCE_COUNT]) {
    const struct node_pool *pool = pool_of(room, pod);
    return first_that_holds(&pool->later, requests) && !first_that_holds(&pool->now, requests);
}
