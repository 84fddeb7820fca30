#include "model/packing/expander.h"

#include <math.h>

/* Scores this close are a tie, so that rounding does not overrule the next expander. */
#define TIE 1e-9

static double score(struct str expander, const struct expansion *option) {
    const struct node_group *group = option->group->group;
    if (str_is(expander, "most-pods")) return (double)option->pods;
    if (str_is(expander, "least-nodes")) return -(double)option->nodes;
    if (str_is(expander, "priority")) return group->has_priority ? (double)group->priority : -INFINITY;
    return -option->waste;
}

bool expansion_beats(const char *expanders, const struct expansion *a, const struct expansion *b) {
    struct str rest = str_of(expanders), expander;
    while (str_next(&rest, ',', &expander)) {
        double score_a = score(expander, a), score_b = score(expander, b);
        if (score_a > score_b + TIE) return true;
        if (score_b > score_a + TIE) return false;
    }
    /* Look-alike groups, such as one in each zone, take turns. */
    return a->group->group->size + a->group->increase < b->group->group->size + b->group->increase;
}
