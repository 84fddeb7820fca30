/* `status nodes`: what the nodes engine makes of the cluster now, worked out here with read access alone. */
#pragma once
#include "cli/command.h"
#include "engine/published_state.h"
#include "model/packing/plan.h"

/* Whether the arguments are `nodes`, `nodes NAME` or `node/NAME`. */
bool status_is_about_nodes(const text_list *arguments);
/* With `watch` it ends only with the process. `check` sets the exit status if something needs attention. */
bool status_nodes(struct invocation *call, bool watch, bool check, struct error *err);

/* In status_nodes_print.c. */
struct nodes_report {
    const struct world *world;
    const struct plan *plan;
    struct selector wanted_nodes; /* by -l */
    const char *wanted_name;      /* or "" */
    text_list notes;              /* context that is no fault */
    text_list problems;           /* what needs attention */
};
void status_nodes_print(struct invocation *call, const struct nodes_report *report);
