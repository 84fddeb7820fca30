/* Shows the proposed changes, as a table or as patches. */
#pragma once
#include "cli/recommend/phrases.h"

size_t recommend_count_changed(const struct report *report);
/* A row for each value that changes or is held back. */
void recommend_print_changes(const struct invocation *call, const struct report *report);
void recommend_print_patches(const struct report *report, bool has_names, bool with_namespace);
/* On standard error: what to do about values that an HPA or thin history held back, and why others grow so much. */
void recommend_print_remarks(const struct report *report);
