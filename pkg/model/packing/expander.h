/* The choice among the groups that could take pending pods. */
#pragma once
#include "model/packing/plan.h"

/* What growing one group would achieve. */
struct expansion {
    struct group_plan *group;
    int64_t nodes, pods;
    double waste; /* the unused share of the new nodes' CPU, plus that of their memory */
};

/* Whether `a` beats `b` under a comma-separated chain of expanders. A tie goes to `b`. */
bool expansion_beats(const char *expanders, const struct expansion *a, const struct expansion *b);
