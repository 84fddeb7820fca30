#include "model/packing/planner.h"

struct total_range total_bounds(const struct settings *settings, enum resource resource) {
    struct total_range range = {0};
    struct error checked_with_the_settings;
    total_range_parse(resource == RESOURCE_CPU ? settings->cores_total : settings->memory_total, &range,
                      &checked_with_the_settings);
    int64_t unit = resource == RESOURCE_CPU ? MILLICORES : GIB;
    return (struct total_range){.min = range.min * unit, .max = range.max * unit};
}

const char *total_setting_name(enum resource resource) {
    return resource == RESOURCE_CPU ? "cores-total" : "memory-total";
}

static void lower(struct group_headroom *room, int64_t nodes, const char *limit) {
    if (nodes < room->nodes) *room = (struct group_headroom){.nodes = MAX(nodes, 0), .limit = limit};
}

struct group_headroom planner_headroom(const struct planner *planner, const struct group_plan *group) {
    const struct settings *settings = planner->in.settings;
    struct group_headroom room = {.nodes = MAX(group->group->max - group->group->size - group->increase, 0),
                                  .limit = "its maximum size"};
    lower(&room, settings->max_nodes_per_scale_up - group->increase, "max-nodes-per-scaleup");
    if (settings->max_nodes_total) lower(&room, settings->max_nodes_total - planner->totals.nodes, "max-nodes-total");
    RESOURCE_EACH (r) {
        int64_t left = planner->total_bounds[r].max - planner->totals.of[r];
        lower(&room, left / MAX(group->template->allocatable.of[r], 1), total_setting_name(r));
    }
    return room;
}

void planner_undo(struct planner *planner, size_t mark) {
    sim_undo(planner->sim, mark);
    planner->new_nodes.len = planner->sim->nodes.len - planner->simulated.len;
}
