#include "cli/plan/sections.h"

#include <math.h>

#include "cli/plan/changes.h"

#define FIGURE(title)                                                                                                  \
    { title, .right = true }
#define WORTH_REMARK                                                                                                   \
    "Worth is by the month, at the cluster's average price of a core and a GiB. It is saved as nodes go."

static const char *count_cell(const struct plan_view *view, int64_t count) {
    return arena_printf(view->arena, "%ld", count);
}
static const char *money_cell(const struct plan_view *view, double amount) {
    return arena_text(view->arena, plan_cents_text(plan_priced(view, amount)).text);
}
static const char *workload_cell(const struct plan_view *view, const struct planned_workload *workload) {
    return arena_printf(view->arena, "%s/%s", workload->namespace,
                        target_short_name(view->arena, workload->kind, workload->name));
}
static const char *pod_cell(const struct plan_view *view, const struct fleet_pod *pod) {
    return arena_printf(view->arena, "%s/%s", pod->meta->namespace, pod->meta->name);
}

static struct plan_section groups_section(const struct plan_view *view) {
    const struct savings_estimate *estimate = view->estimate;
    struct plan_section section = {
        .title = "Nodes",
        .columns = {{"Group"}, FIGURE("Hourly"), FIGURE("Now"), FIGURE("Repacked"), FIGURE("After")},
        .has_bars = true};
    for (size_t i = 0; estimate->fleet && i < estimate->fleet->groups.len; i++) {
        const struct group_estimate *group = &estimate->groups[i];
        const int64_t *nodes = group->nodes;
        *VEC_PUSH(view->arena, &section.rows) = (struct section_row){
            .cells = {group->name, isnan(group->hourly) ? "unknown" : arena_printf(view->arena, "%.3f", group->hourly),
                      count_cell(view, nodes[STAGE_NOW]), count_cell(view, nodes[STAGE_REPACKED]),
                      count_cell(view, nodes[STAGE_AFTER])},
            .before = (double)nodes[STAGE_NOW],
            .after = (double)nodes[STAGE_AFTER]};
    }
    return section;
}

static struct section_row cost_row_of(const struct plan_view *view, const struct cost_row *row) {
    const double *monthly = row->monthly;
    return (struct section_row){
        .cells = {row->name, money_cell(view, monthly[STAGE_NOW]), money_cell(view, monthly[STAGE_REPACKED]),
                  money_cell(view, monthly[STAGE_AFTER]), money_cell(view, monthly[STAGE_NOW] - monthly[STAGE_AFTER])},
        .before = monthly[STAGE_NOW],
        .after = monthly[STAGE_AFTER],
        .is_total = row == &view->estimate->costs.total};
}

static struct plan_section costs_section(const struct plan_view *view) {
    const struct cost_sheet *costs = &view->estimate->costs;
    const struct cost_key *key = &costs->key;
    struct plan_section section = {.title = arena_printf(view->arena, "Monthly cost by %s", view->key_name),
                                   .columns = {{text_or(key->label, key->by == COST_BY_GROUP ? "Group" : "Namespace")},
                                               FIGURE("Now"),
                                               FIGURE("Repacked"),
                                               FIGURE("After"),
                                               FIGURE("Saving")},
                                   .has_bars = true};
    if (!view->estimate->has_prices) return section;
    VEC_EACH (row, &costs->rows) *VEC_PUSH(view->arena, &section.rows) = cost_row_of(view, *row);
    *VEC_PUSH(view->arena, &section.rows) = cost_row_of(view, &costs->idle);
    *VEC_PUSH(view->arena, &section.rows) = cost_row_of(view, &costs->total);
    return section;
}

static struct plan_section changes_section(const struct plan_view *view) {
    struct plan_section section = {.title = "Changes that are worth most",
                                   .columns = {{"Workload"}, FIGURE("Worth"), {"Change"}},
                                   .remark = view->estimate->has_prices ? WORTH_REMARK : NULL};
    VEC_EACH (change, &view->estimate->changes) {
        if (section.rows.len == PLAN_CHANGES_SHOWN) break;
        *VEC_PUSH(view->arena, &section.rows) =
            (struct section_row){.cells = {workload_cell(view, change->workload), money_cell(view, change->worth),
                                           plan_change_text(view->arena, change)},
                                 .command = plan_change_command(view, change)};
    }
    return section;
}

static struct plan_section scalers_section(const struct plan_view *view) {
    struct plan_section section = {.title = "Autoscalers that sit at a bound",
                                   .columns = {{"Workload"}, FIGURE("Worth"), {"Replayed"}, {"Proposal"}},
                                   .remark = "The totals do not count on these proposals."};
    VEC_EACH (workload, &view->estimate->workloads) {
        const struct scaler_finding *finding = &workload->finding;
        bool is_low = finding->verdict == SCALER_AT_MIN;
        if (!is_low && finding->verdict != SCALER_AT_MAX) continue;
        struct worthy_change change = {.kind = CHANGE_REPLICAS, .workload = workload};
        *VEC_PUSH(view->arena, &section.rows) = (struct section_row){
            .cells = {workload_cell(view, workload), money_cell(view, finding->worth),
                      arena_printf(view->arena, "at its %s of %ld for %s of the time", is_low ? "minimum" : "maximum",
                                   is_low ? workload->scaler->min : workload->scaler->max,
                                   plan_share_text(is_low ? finding->at_min : finding->at_max).text),
                      finding->has_proposal ? plan_change_text(view->arena, &change) : "none"},
            .before = fabs(finding->worth)};
    }
    return section;
}

static struct plan_section idle_section(const struct plan_view *view) {
    struct plan_section section = {
        .title = "Idle workloads",
        .columns = {{"Workload"}, FIGURE("Replicas"), FIGURE("Worth")},
        .remark = "These use next to no CPU. Worth is what sleeping would save at the new sizes, beyond the totals."};
    VEC_EACH (workload, &view->estimate->workloads)
        if (workload->is_idle)
            *VEC_PUSH(view->arena, &section.rows) =
                (struct section_row){.cells = {workload_cell(view, workload), count_cell(view, workload->replicas),
                                               money_cell(view, workload->sleep_worth)},
                                     .before = workload->sleep_worth};
    return section;
}

static struct plan_section shapes_section(const struct plan_view *view) {
    struct plan_section section = {.title = "Instance types that would cost less",
                                   .columns = {{"Group"}, FIGURE("Worth"), {"Wastes"}, {"Instead"}},
                                   .remark = "These go by sizes alone, and the totals do not count on them."};
    VEC_EACH (advice, &view->estimate->shapes)
        *VEC_PUSH(view->arena, &section.rows) = (struct section_row){
            .cells = {advice->group->name, money_cell(view, advice->worth),
                      arena_printf(view->arena, "%s, of which %s is requested", resource_name(advice->wasted),
                                   plan_share_text(advice->utilization[advice->wasted]).text),
                      arena_printf(view->arena, "%ld of %s", advice->nodes, advice->instance_type)},
            .before = advice->worth};
    return section;
}

static struct plan_section staying_section(const struct plan_view *view) {
    struct plan_section section = {.title = "Pods that cannot move",
                                   .columns = {{"Pod"}, FIGURE("Cost"), {"Node"}, FIGURE("Node cost"), {"Reason"}},
                                   .remark = "Each keeps its node from going."};
    VEC_EACH (pod, &view->estimate->staying) {
        const struct fleet_node *node = pod->placed->pod->node;
        *VEC_PUSH(view->arena, &section.rows) = (struct section_row){
            .cells = {pod_cell(view, pod->placed->pod), money_cell(view, pod->cost), node->node->meta.name,
                      money_cell(view, node->hourly * HOURS_PER_MONTH), pod->placed->stays},
            .before = fmax(pod->cost, 0)};
    }
    return section;
}

static struct plan_section unplaced_section(const struct plan_view *view) {
    struct plan_section section = {.title = "Pods that no node can hold", .columns = {{"Pod"}, {"Reason"}}};
    VEC_EACH (pod, &view->estimate->layouts[STAGE_AFTER].unplaced)
        *VEC_PUSH(view->arena, &section.rows) = (struct section_row){.cells = {pod_cell(view, pod->pod), pod->stays}};
    return section;
}

static int compare_findings(const void *left, const void *right) {
    const struct section_row *a = left, *b = right;
    if (a->before != b->before) return a->before > b->before ? -1 : 1;
    return strcmp(a->cells[0], b->cells[0]);
}

plan_section_list plan_sections(const struct plan_view *view, bool with_changes, size_t most_rows) {
    struct plan_section totals[] = {groups_section(view), costs_section(view),
                                    with_changes ? changes_section(view) : (struct plan_section){0}};
    struct plan_section findings[] = {scalers_section(view), idle_section(view), shapes_section(view),
                                      staying_section(view), unplaced_section(view)};
    plan_section_list sections = {0};
    for (size_t i = 0; i < COUNT(totals); i++)
        if (totals[i].rows.len) *VEC_PUSH(view->arena, &sections) = totals[i];
    for (struct plan_section *section = findings; section < findings + COUNT(findings); section++) {
        VEC_SORT(&section->rows, compare_findings);
        section->left_out = section->rows.len - MIN(section->rows.len, most_rows);
        section->rows.len -= section->left_out;
        if (section->rows.len) *VEC_PUSH(view->arena, &sections) = *section;
    }
    return sections;
}
