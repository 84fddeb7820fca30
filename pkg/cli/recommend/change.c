/* Showing plans, as a table or as patches. */

#include "base/log.h"
#include "cli/recommend/recommend.h"
#include "cli/table.h"

size_t recommend_count_changed(const struct study *study) {
    size_t count = 0;
    VEC_EACH (subject, &study->subjects) count += subject_changes(*subject);
    return count;
}

static bool is_held_back(enum bound bound) { return bound != BOUND_NONE && bound != BOUND_THRESHOLD; }

static void add_pair(struct table *table, enum resource r, int64_t before, int64_t after) {
    enum colour colour = after == before ? COLOUR_DIM : after < before ? COLOUR_GREEN : COLOUR_YELLOW;
    const char *unset = before == after || table->format == OUTPUT_CSV ? "" : "none";
    table_add(table, before == AMOUNT_UNSET ? unset : amount_text(r, before).text);
    table_add_coloured(table, colour, after == AMOUNT_UNSET ? unset : amount_text(r, after).text);
}

static void add_rows(struct table *table, struct arena *arena, const struct subject *subject) {
    const struct template_plan *plan = subject->plan;
    for (size_t i = 0; plan && i < plan->change.after.len; i++) {
        struct sizes before = sizes_of(&plan->change.before.items[i]), after = sizes_of(&plan->change.after.items[i]);
        RESOURCE_EACH (r) {
            if (!sizes_differ(&before, &after, r) && !is_held_back(plan->bounds[i][r])) continue;
            table_add(table, subject->namespace);
            table_add(table, recommend_subject_name(arena, subject));
            table_add(table, plan->change.after.items[i].name);
            table_add(table, resource_name(r));
            add_pair(table, r, before.requests[r], after.requests[r]);
            add_pair(table, r, before.limits[r], after.limits[r]);
            table_add(table, bound_phrase(plan->bounds[i][r]));
        }
    }
}

void recommend_print_changes(const struct invocation *call, const struct study *study) {
    const struct recommend_options *options = call->options;
    bool shows_undo = options->undo && call->output != OUTPUT_CSV;
    const struct column columns[] = {
        {"NAMESPACE", .hidden = call->output != OUTPUT_CSV && !recommend_spans_namespaces(call, study)},
        {"WORKLOAD"},
        {"CONTAINER"},
        {"RESOURCE"},
        {"REQUEST", .right = true},
        {shows_undo ? "RESTORED-REQUEST" : "NEW-REQUEST", .right = true},
        {"LIMIT", .right = true},
        {shows_undo ? "RESTORED-LIMIT" : "NEW-LIMIT", .right = true},
        {"BOUND-BY", .hidden = shows_undo},
    };
    struct table table = {columns, COUNT(columns), call->output, call->shared.no_headers};
    struct arena arena = {0};
    VEC_EACH (subject, &study->subjects) add_rows(&table, &arena, *subject);
    if (table.cell_count) table_print(&table);
    arena_release(&arena);
}

static void log_bounds(struct arena *arena, const struct subject *subject) {
    const struct template_plan *plan = subject->plan;
    for (size_t i = 0; plan && i < plan->change.after.len; i++) {
        const struct container *after = &plan->change.after.items[i];
        const struct studied_container *studied = subject_find(subject, after->name);
        RESOURCE_EACH (r) {
            if (!is_held_back(plan->bounds[i][r]) || plan->bounds[i][r] == BOUND_HPA) continue;
            int64_t request = after->requests[r];
            log_info("%s, container %s: the %s request %s %s instead of the recommended %s (%s)",
                     recommend_subject_name(arena, subject), after->name, resource_name(r),
                     request == plan->change.before.items[i].requests[r] ? "stays" : "becomes",
                     request == AMOUNT_UNSET ? "unset" : amount_text(r, request).text,
                     amount_text(r, whole_up(r, studied->result.amounts[ESTIMATE_TARGET][r])).text,
                     bound_phrase(plan->bounds[i][r]));
        }
    }
}

void recommend_print_patches(const struct study *study, bool with_namespace) {
    struct arena arena = {0};
    size_t printed = 0;
    VEC_EACH (subject, &study->subjects) {
        log_bounds(&arena, *subject);
        if (!subject_changes(*subject)) continue;
        if (printed++) output_printf("---\n");
        output_document(OUTPUT_YAML, str_of(plan_patch(&arena, *subject, with_namespace)));

        arena_reset(&arena);
    }

    arena_release(&arena);
}

void recommend_print_advice(const struct study *study) {
    struct arena arena = {0};
    bool any_thin = false;
    VEC_EACH (subject, &study->subjects) {
        const struct template_plan *plan = (*subject)->plan;
        VEC_EACH (advice, &(*subject)->advice) log_warning("%s: %s", recommend_subject_name(&arena, *subject), *advice);
        for (size_t i = 0; plan && i < plan->change.after.len; i++)
            any_thin |= plan->bounds[i][RESOURCE_CPU] == BOUND_THIN || plan->bounds[i][RESOURCE_MEMORY] == BOUND_THIN;
    }
    if (any_thin) log_warning("nothing is shrunk on thin history; add --force to do so all the same");
    arena_release(&arena);
}
