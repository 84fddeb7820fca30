/* Shows the proposed changes, as a table or as patches. */
#pragma once
#include "cli/recommend/phrases.h"
#include "cli/table.h"

size_t recommend_count_changed(const struct report *report);
/* Two cells: an amount as it is, and as it is to be. */
void recommend_add_pair(struct table *table, enum resource r, int64_t before, int64_t after);
/* A row for each value that changes or is held back. */
void recommend_print_changes(const struct invocation *call, const struct report *report);
void recommend_print_patches(const struct report *report, bool has_names, bool with_namespace);
/* On standard error: what to do about values that an HPA or thin history held back, and why others grow so much. */
void recommend_print_remarks(const struct report *report);
