/* The choice among the groups that could take pending pods, by a comma-separated chain of expanders. */
#pragma once
#include "model/packing/planner.h"

/* What growing one group, or several like ones, would achieve. */
struct expansion {
    group_list groups;
    int64_t nodes, pods;
    struct node_cost cost;
    double requested; /* what the pods ask for, in the unit of cost.size */
};

/* Sets each group's node_cost, and finds the groups that are like one another. */
void expander_prepare(struct planner *planner);
void node_cost_add(struct node_cost *sum, struct node_cost cost, int64_t nodes);
/* Whether `a` is below this share of `b`: in price if the chain has `price` ahead of `least-waste`, else in size. */
bool node_cost_is_below(const char *expanders, struct node_cost a, double share, struct node_cost b);

/* Whether `a` is the better next step. A tie goes to `b`. */
bool expansion_beats(const char *expanders, const struct expansion *a, const struct expansion *b);
/* Whether the chain leaves it to their cost to decide between the two. */
bool expansion_is_up_to_cost(const char *expanders, const struct expansion *a, const struct expansion *b);

/* Like groups differ in cost by this share at most, and staying balanced is worth as much. */
#define BALANCE_TOLERANCE 0.02
