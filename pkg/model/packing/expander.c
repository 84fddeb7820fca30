#include "model/packing/expander.h"

#include <math.h>

/* Scores this close are a tie, so that rounding does not overrule the next expander. */
#define TIE 1e-9
/* Machines of one type differ a little in what they can allocate. */
#define SIZE_TOLERANCE 0.05

static struct node_cost cost_of_node(const struct planner *planner, const struct group_plan *group) {
    const struct settings *settings = planner->in.settings;
    const struct price_list *prices = planner->in.snapshot->prices;
    double size = prices_assumed(settings, &group->template->allocatable) +
                  settings->gpu_price * (double)group->group->claimed_gpus;
    double price =
        prices && prices->source != PRICES_ASSUMED ? prices_of_node(prices, settings, group->template) : size;
    return isnan(price) ? (struct node_cost){.size = size, .unpriced = size}
                        : (struct node_cost){.size = size, .price = price};
}

static bool is_near(double a, double b, double tolerance) { return fabs(a - b) <= tolerance * MAX(a, b); }

static bool has_taints_of(const struct node *node, const struct node *other) {
    size_t shared = 0;
    VEC_EACH (taint, &other->taints)
        VEC_EACH (own, &node->taints)
            shared += text_equal(own->key, taint->key) && text_equal(own->value, taint->value);
    return shared >= other->taints.len;
}

/* Labels do not count: each pod is checked against each group anyway, and zones and pools differ in little else. */
static bool are_alike(const struct group_plan *a, const struct group_plan *b) {
    const struct node *x = a->template, *y = b->template;
    RESOURCE_EACH (r)
        if (!is_near((double)(x->allocatable.of[r] - a->empty_node.requested.of[r]),
                     (double)(y->allocatable.of[r] - b->empty_node.requested.of[r]), SIZE_TOLERANCE))
            return false;
    return is_near(a->node_cost.size, b->node_cost.size, BALANCE_TOLERANCE) &&
           is_near(a->node_cost.price, b->node_cost.price, BALANCE_TOLERANCE) && x->max_pods == y->max_pods &&
           prices_count_gpus(&x->allocatable) == prices_count_gpus(&y->allocatable) && has_taints_of(x, y) &&
           has_taints_of(y, x) && a->group->has_priority == b->group->has_priority &&
           a->group->priority == b->group->priority;
}

void expander_prepare(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        group->like = group;
        if (!group->template) continue;
        group->node_cost = cost_of_node(planner, group);
        if (!planner->in.settings->balance_groups) continue;
        for (struct group_plan *first = planner->plan->groups.items; first < group && group->like == group; first++)
            if (first->template && first->like == first && are_alike(first, group)) group->like = first;
    }
}

void node_cost_add(struct node_cost *sum, struct node_cost cost, int64_t nodes) {
    sum->size += cost.size * (double)nodes;
    sum->price += cost.price * (double)nodes;
    sum->unpriced += cost.unpriced * (double)nodes;
}

static bool is_about_cost(struct str expander) { return str_is(expander, "least-waste") || str_is(expander, "price"); }

static bool goes_by_price(const char *expanders) {
    struct str rest = str_of(expanders), expander;
    while (str_next(&rest, ',', &expander))
        if (is_about_cost(expander)) return str_is(expander, "price");
    return false;
}

bool node_cost_is_below(const char *expanders, struct node_cost a, double share, struct node_cost b) {
    if (!goes_by_price(expanders)) return a.size + TIE < share * b.size;
    if (a.unpriced > 0 || b.unpriced > 0) {
        if (a.unpriced + TIE < share * b.unpriced) return true;
        if (a.unpriced > b.unpriced + TIE) return false;
    }
    return a.price + TIE < share * b.price;
}

static double score(struct str expander, const struct expansion *option) {
    const struct node_group *group = option->groups.items[0]->group;
    double requested = MAX(option->requested, TIE);
    if (str_is(expander, "most-pods")) return (double)option->pods;
    if (str_is(expander, "least-nodes")) return -(double)option->nodes;
    if (str_is(expander, "priority")) return group->has_priority ? (double)group->priority : -INFINITY;
    if (str_is(expander, "price")) return option->cost.unpriced > 0 ? -INFINITY : -option->cost.price / requested;
    return -option->cost.size / requested;
}

static int compare_by(struct str expander, const struct expansion *a, const struct expansion *b) {
    double score_a = score(expander, a), score_b = score(expander, b);
    return (score_a > score_b + TIE) - (score_b > score_a + TIE);
}

static int64_t size_of_first(const struct expansion *option) {
    return option->groups.items[0]->group->size + option->groups.items[0]->increase;
}

bool expansion_beats(const char *expanders, const struct expansion *a, const struct expansion *b) {
    struct str rest = str_of(expanders), expander;
    int order = 0;
    while (!order && str_next(&rest, ',', &expander)) order = compare_by(expander, a, b);
    if (!order) order = compare_by(str_of("least-waste"), a, b);
    return order ? order > 0 : size_of_first(a) < size_of_first(b);
}

bool expansion_is_up_to_cost(const char *expanders, const struct expansion *a, const struct expansion *b) {
    struct str rest = str_of(expanders), expander;
    while (str_next(&rest, ',', &expander) && !is_about_cost(expander))
        if (compare_by(expander, a, b)) return false;
    return true;
}
