#include "model/packing/typical_node.h"

enum template_fitness { UNFIT, UNREADY, FRESH, SETTLED };
/* A wrong size or taint misleads more than any number of labels that differ between zones. */
enum { LABEL_WEIGHT = 1, POD_WEIGHT = 100, TAINT_WEIGHT = 1000, SIZE_WEIGHT = 10000 };

struct node_trait {
    uint64_t id;
    int64_t weight;
};
typedef VEC(struct node_trait) trait_list;

static enum template_fitness fitness_as_model(const struct planner *planner, const struct node_plan *node) {
    if (node->outcome != NODE_NEEDED && node->outcome != NODE_STARTING) return UNFIT;
    if (node->outcome == NODE_STARTING || !node->node->ready) return UNREADY;
    return node->node->cordoned || planner->in.now - node->node->meta.created < NODE_SETTLING_TIME ? FRESH : SETTLED;
}

static void add_trait(struct arena *arena, trait_list *traits, int64_t weight, const char *name, uint64_t value) {
    *VEC_PUSH(arena, traits) =
        (struct node_trait){.id = id_mix(id_mix_text((uint64_t)weight, name), value), .weight = weight};
}

static uint64_t nearest(int64_t amount, int64_t unit) { return (uint64_t)((amount + unit / 2) / unit); }

/* Replaces the content of `traits`. Sizes are rounded, since machines of one type differ a little. */
static void list_traits(struct arena *arena, const struct node *node, const sim_pod_list *pods, trait_list *traits) {
    traits->len = 0;
    add_trait(arena, traits, SIZE_WEIGHT, "cpu", nearest(node->allocatable.of[RESOURCE_CPU], MILLICORES));
    add_trait(arena, traits, SIZE_WEIGHT, "memory", nearest(node->allocatable.of[RESOURCE_MEMORY], GIB));
    add_trait(arena, traits, POD_WEIGHT, "pods", (uint64_t)node->max_pods);
    VEC_EACH (other, &node->allocatable.others)
        if (strchr(other->name, '/')) add_trait(arena, traits, SIZE_WEIGHT, other->name, (uint64_t)other->amount);
    VEC_EACH (taint, &node->taints)
        if (!node_taint_is_transient(taint->key))
            add_trait(arena, traits, TAINT_WEIGHT, taint->key, id_mix_text(0, taint->value));
    VEC_EACH (label, &node->meta.labels)
        add_trait(arena, traits, LABEL_WEIGHT, label->key, id_mix_text(0, label->value));
    VEC_EACH (pod, pods)
        if ((*pod)->facts->daemon || (*pod)->facts->mirror)
            add_trait(arena, traits, POD_WEIGHT, (*pod)->facts->daemon ? (*pod)->meta->owner.uid : "",
                      (*pod)->facts->size_id);
}

static void vote(struct arena *arena, struct id_map *votes, const trait_list *traits, int64_t count) {
    VEC_EACH (trait, traits) id_map_at(arena, votes, trait->id)->count += count;
}

typedef VEC(const struct node_plan *) node_plan_list;

static node_plan_list fittest_nodes(struct planner *planner, const struct node_group *group) {
    node_plan_list nodes = {0};
    enum template_fitness best = group->description ? FRESH : UNREADY;
    VEC_EACH (machine, &group->machines) {
        if (!machine->node) continue;
        const struct node_plan *node = planner_node(planner, machine->node->meta.name);
        enum template_fitness fitness = fitness_as_model(planner, node);
        if (fitness > best) nodes.len = 0;
        best = MAX(best, fitness);
        if (fitness == best) *VEC_PUSH(planner->arena, &nodes) = node;
    }
    return nodes;
}

/* A node has two votes and the description one, so that it breaks ties. A trait counts for a node if it has most of the
 * votes, and against it otherwise. The last tie goes to the newest. */
const struct node_plan *typical_node_find(struct planner *planner, const struct node_group *group) {
    struct arena *arena = planner->arena;
    node_plan_list nodes = fittest_nodes(planner, group);
    struct id_map votes = {0};
    trait_list traits = {0};
    if (group->description) list_traits(arena, group->description, &(sim_pod_list){0}, &traits);
    vote(arena, &votes, &traits, 1);
    VEC_EACH (node, &nodes) {
        list_traits(arena, (*node)->node, &(*node)->pods, &traits);
        vote(arena, &votes, &traits, 2);
    }
    const struct node_plan *best = NULL;
    int64_t all_votes = 2 * (int64_t)nodes.len + 1, best_score = 0;
    VEC_EACH (node, &nodes) {
        list_traits(arena, (*node)->node, &(*node)->pods, &traits);
        int64_t score = 0;
        VEC_EACH (trait, &traits) score += trait->weight * (2 * id_map_get(&votes, trait->id).count - all_votes);
        if (best &&
            (score < best_score || (score == best_score && (*node)->node->meta.created <= best->node->meta.created)))
            continue;
        best = *node;
        best_score = score;
    }
    return best;
}
