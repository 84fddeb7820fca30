/* Prints the report of `status nodes`, in every output format. */
#pragma once
#include "cli/command.h"
#include "model/packing/plan.h"

struct nodes_report {
    const struct cluster_snapshot *snapshot;
    const struct packing_plan *plan;
    struct selector wanted_nodes; /* by -l */
    const char *wanted_name;      /* or "" */
    text_list notes;              /* context that is no fault */
    text_list problems;           /* what needs attention */
};
void status_nodes_print(struct invocation *call, const struct nodes_report *report);
