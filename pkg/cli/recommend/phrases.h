/* The words that every output of `recommend` uses. */
#pragma once
#include "cli/command.h"
#include "vertical/report/report.h"

/* "deployment/web" */
const char *recommend_workload_name(struct arena *arena, const struct workload_report *workload);
/* Rounded for people; "" if unset. */
struct short_text recommend_amount(enum resource r, int64_t amount);
bool recommend_spans_namespaces(const struct invocation *call, const struct report *report);
/* Short phrases, such as "thin" and "memory at the floor". */
text_list recommend_notes(struct arena *arena, const struct report *report, const struct workload_report *workload,
                          const struct container_report *container);
/* A line on what was done: on standard output, unless that holds a document. A failure to write is ignored. */
void recommend_tell(const struct invocation *call, const char *line);
/* On standard error: where the usage came from, and what is thin or missing. */
void recommend_print_sources(const struct report *report);
