#include "model/pricing/prices.h"

#include <ctype.h>
#include <math.h>

const char *price_source_name(enum price_source source) {
    static const char *const names[] = {
        [PRICES_ASSUMED] = "assumed", [PRICES_FILE] = "file", [PRICES_OPENCOST] = "opencost"};
    return names[source];
}

static uint64_t kind_id(const char *instance_type, const char *capacity_type, const char *zone) {
    const char *parts[] = {instance_type, capacity_type, zone};
    uint64_t id = 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        for (const char *c = parts[i]; *c; c++) id = id_mix(id, (uint64_t)tolower((unsigned char)*c));
        id = id_mix(id, 0);
    }
    return id;
}

const struct price_row *prices_add(struct arena *arena, struct price_list *list, struct price_row row) {
    struct id_slot *slot =
        id_map_at(arena, &list->by_kind, kind_id(row.kind.instance_type, row.kind.capacity_type, row.kind.zone));
    if (!slot->value)
        *VEC_PUSH(arena, &list->rows) = slot->value = memcpy(arena_alloc(arena, sizeof row), &row, sizeof row);
    return slot->value;
}

void prices_add_node(struct arena *arena, struct price_list *list, const struct node *node, double hourly) {
    struct price_row *row = ARENA_NEW(arena, struct price_row);
    *row = (struct price_row){.kind = node_kind_of(&node->meta.labels), .hourly = hourly};
    id_map_at(arena, &list->by_node, id_of_name("", node->meta.name))->value = row;
    if (!*row->kind.instance_type) return;
    struct price_row like_it = {.kind = {.instance_type = arena_text(arena, row->kind.instance_type),
                                         .capacity_type = row->kind.capacity_type,
                                         .zone = ""},
                                .hourly = hourly};
    prices_add(arena, list, like_it);
}

const struct price_row *prices_find(const struct price_list *list, struct node_kind kind) {
    const char *capacity_types[] = {kind.capacity_type, ""}, *zones[] = {kind.zone, ""};
    for (size_t c = 0; c < COUNT(capacity_types); c++) {
        for (size_t z = 0; z < COUNT(zones); z++) {
            const struct price_row *row =
                id_map_get(&list->by_kind, kind_id(kind.instance_type, capacity_types[c], zones[z])).value;
            if (row) return row;
        }
    }
    return NULL;
}

double prices_of_node(const struct price_list *list, const struct settings *settings, const struct node *node) {
    if (list->source == PRICES_ASSUMED) return prices_assumed(settings, &node->allocatable);
    const struct price_row *row = id_map_find(&list->by_node, "", text_or(node->meta.name, ""));
    if (!row) row = prices_find(list, node_kind_of(&node->meta.labels));
    return row ? row->hourly : NAN;
}

int64_t prices_count_gpus(const struct resource_list *amounts) {
    int64_t gpus = 0;
    /* Device plugins also offer a GPU's memory or cores, under names such as gpu-mem and in far smaller units. */
    VEC_EACH (other, &amounts->others) {
        struct str name = str_of(other->name);
        if (str_strip_suffix(&name, "/gpu")) gpus += other->amount;
    }
    return gpus;
}

double prices_assumed(const struct settings *settings, const struct resource_list *amounts) {
    return settings->core_price * (double)amounts->of[RESOURCE_CPU] / MILLICORES +
           settings->gib_price * (double)amounts->of[RESOURCE_MEMORY] / (double)GIB +
           settings->gpu_price * (double)prices_count_gpus(amounts);
}
