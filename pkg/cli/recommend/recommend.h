/* The steps of `recommend`, and what it prints. */
#pragma once
#include "cli/command.h"
#include "vertical/change/plan.h"

struct recommend_options {
    const char *prometheus, *file, *source, *strategy, *order, *tolerance;
    int64_t sample;
    bool apply, undo, yes, check, force, requests_only, no_namespace;
};
bool recommend_run(struct invocation *call, struct error *err);

/* The recommendations, in the invocation's format. */
void recommend_print_report(const struct invocation *call, const struct study *study);
/* On standard error: where the usage came from, and what is thin or missing. */
void recommend_print_remarks(const struct study *study);
/* Appends charts and the reasons for each of a workload's figures. */
void recommend_explain(const struct study *study, const struct subject *subject, struct buf *out);
/* Appends the workload as an item of -o json. */
void recommend_write_item(const struct study *study, const struct subject *subject, struct buf *out);
/* Short phrases, such as "thin" and "memory at the floor". */
text_list recommend_notes(struct arena *arena, const struct study *study, const struct studied_container *studied);
/* "deployment/web" */
const char *recommend_subject_name(struct arena *arena, const struct subject *subject);
/* Rounded for people; "" if unset. */
struct short_text recommend_amount(enum resource r, int64_t amount);
bool recommend_spans_namespaces(const struct invocation *call, const struct study *study);

/* The rest needs plans. */
size_t recommend_count_changed(const struct study *study);
/* A row for each value that changes or is held back. */
void recommend_print_changes(const struct invocation *call, const struct study *study);
void recommend_print_patches(const struct study *study, bool with_namespace);
/* On standard error: what to do about values that an HPA or thin history held back, and why others grow so much. */
void recommend_print_advice(const struct study *study);
/* Asks unless `confirmed`, then writes each plan. One that fails is reported, and sets the exit status. */
bool recommend_write_plans(struct invocation *call, const struct study *study, bool confirmed, struct error *err);
