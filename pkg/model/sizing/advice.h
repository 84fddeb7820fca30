/* The one function from usage to a recommendation. `recommend` prints its result, and the recommender writes it to the
 * VPA's status, where the resize engine reads it. */
#pragma once
#include "model/sizing/resources.h"
#include "model/sizing/strategy.h"

struct advice_facts {
    const struct workload_history *history;
    const struct vpa *vpa;             /* NULL if the workload has none. */
    const struct containers *template; /* NULL if it is unknown. */
    const struct settings *settings;
    int64_t now;
};

struct advice {
    struct recommendation recommendation; /* AMOUNT_UNSET for a resource that is unknown or not controlled. */
    const struct container_history *history;
    const struct container_policy *policy;
    const struct strategy *strategy;
    struct sample worst_kill; /* Zeroed if there was none lately. */
    struct usage_evidence evidence;
    enum bound held_by[RESOURCE_COUNT]; /* Why the target stays above what the strategy gives. */
    bool has_target, thin, raised_by_oom;
};

/* It borrows from the facts. */
struct advice advice_for(const struct advice_facts *facts, const struct container_history *container);
/* What the advice asks of sizing_decide. */
struct size_goal advice_goal(const struct advice *advice, const struct settings *settings);
/* The VPA's policy for the container; without a VPA, one that limits nothing. */
const struct container_policy *advice_policy(const struct vpa *vpa, const char *container);
