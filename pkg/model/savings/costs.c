#include "model/savings/costs.h"

#include <math.h>

static struct footprint assumed_rates(const struct settings *settings) {
    return (struct footprint){{[DIMENSION_CPU] = settings->core_price / MILLICORES,
                               [DIMENSION_MEMORY] = settings->gib_price / (double)GIB,
                               [DIMENSION_GPUS] = settings->gpu_price}};
}

/* What the whole of each resource of the node costs. */
static struct footprint split_price(const struct settings *settings, const struct fleet_node *node,
                                    const struct footprint *size) {
    struct footprint parts = assumed_rates(settings);
    double assumed = 0;
    DIMENSION_EACH (d) assumed += parts.of[d] *= size->of[d];
    double scale = assumed > 0 && !isnan(node->hourly) ? node->hourly * HOURS_PER_MONTH / assumed : 0;
    DIMENSION_EACH (d) parts.of[d] *= scale;
    return parts;
}

double cost_of_pod(const struct settings *settings, const struct layout *layout, const struct layout_pod *pod) {
    const struct layout_node *node = &layout->nodes.items[pod->node];
    struct footprint size = footprint_of(&node->source->node->allocatable, 0),
                     parts = split_price(settings, node->source, &size),
                     taken = footprint_of(&fleet_pod_facts(pod->pod, layout->stage)->requests, 0);
    double cost = 0;
    DIMENSION_EACH (d)
        if (taken.of[d] > 0) cost += parts.of[d] * taken.of[d] / MAX(size.of[d], node->requested.of[d]);
    return cost;
}

struct unit_prices cost_of_units(const struct settings *settings, const struct fleet *fleet) {
    struct footprint costs = {0}, sizes = {0}, rates = assumed_rates(settings);
    for (size_t i = 0; fleet && i < fleet->nodes.len; i++) {
        const struct fleet_node *node = &fleet->nodes.items[i];
        if (isnan(node->hourly)) continue;
        struct footprint size = footprint_of(&node->node->allocatable, 0), parts = split_price(settings, node, &size);
        footprint_shift(&sizes, &size, 1);
        footprint_shift(&costs, &parts, 1);
    }
    struct unit_prices prices;
    RESOURCE_EACH (r) prices.of[r] = sizes.of[r] > 0 ? costs.of[r] / sizes.of[r] : rates.of[r] * HOURS_PER_MONTH;
    return prices;
}

static const char *row_name(const struct cost_sheet *sheet, const struct fleet_pod *pod,
                            const struct fleet_node *node) {
    if (sheet->key.by == COST_BY_NAMESPACE) return pod->meta->namespace;
    if (sheet->key.by == COST_BY_GROUP) return node->group->name;
    const struct record *namespace = id_map_find(&sheet->fleet->snapshot->namespaces, "", pod->meta->namespace);
    const struct labels *places[] = {&pod->meta->labels, pod->owner_labels, namespace ? &namespace->labels : NULL};
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *value = places[i] ? labels_get(places[i], sheet->key.label) : NULL;
        if (!text_empty(value)) return value;
    }
    return "(none)";
}

static struct cost_row *row_named(struct cost_sheet *sheet, const char *name) {
    struct id_slot *slot = id_map_at(sheet->arena, &sheet->by_name, id_mix_text(0, name));
    if (slot->value) return slot->value;
    struct cost_row *row = slot->value = *VEC_PUSH(sheet->arena, &sheet->rows) =
        ARENA_NEW(sheet->arena, struct cost_row);
    row->name = name;
    return row;
}

void cost_sheet_add(struct cost_sheet *sheet, const struct layout *layout, double share_of_hours) {
    VEC_EACH (node, &layout->nodes)
        if (!isnan(node->source->hourly))
            sheet->total.monthly[layout->stage] += node->source->hourly * HOURS_PER_MONTH * share_of_hours;
    VEC_EACH (pod, &layout->pods)
        row_named(sheet, row_name(sheet, pod->pod, layout->nodes.items[pod->node].source))->monthly[layout->stage] +=
            cost_of_pod(sheet->settings, layout, pod) * share_of_hours;
}

static int compare_rows(const void *left, const void *right) {
    const struct cost_row *a = *(struct cost_row *const *)left, *b = *(struct cost_row *const *)right;
    if (a->monthly[STAGE_NOW] != b->monthly[STAGE_NOW]) return a->monthly[STAGE_NOW] > b->monthly[STAGE_NOW] ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* Rounding the running sum, and not each row, keeps the idle row from going below zero. */
void cost_sheet_finish(struct cost_sheet *sheet) {
    enum { CENTS = 100 };
    sheet->idle.name = "(idle)";
    sheet->total.name = "(total)";
    VEC_SORT(&sheet->rows, compare_rows);
    STAGE_EACH (stage) {
        double sum = 0, cents_given = 0, total = round(sheet->total.monthly[stage] * CENTS);
        VEC_EACH (row, &sheet->rows) {
            double cents = fmin(round((sum += (*row)->monthly[stage]) * CENTS), total);
            (*row)->monthly[stage] = (cents - cents_given) / CENTS;
            cents_given = cents;
        }
        sheet->idle.monthly[stage] = (total - cents_given) / CENTS;
        sheet->total.monthly[stage] = total / CENTS;
    }
}
