#include "model/packing/planner.h"

struct total_range total_bounds(const struct settings *settings, enum resource resource) {
    struct total_range range = {0};
    struct error checked_with_the_settings;
    total_range_parse(resource == RESOURCE_CPU ? settings->cores_total : settings->memory_total, &range,
                      &checked_with_the_settings);
    int64_t unit = resource == RESOURCE_CPU ? MILLICORES : GIB;
    return (struct total_range){range.min * unit, range.max * unit};
}

const char *total_setting_name(enum resource resource) {
    return resource == RESOURCE_CPU ? "cores-total" : "memory-total";
}

void planner_undo(struct planner *planner, size_t mark) {
    sim_undo(planner->sim, mark);
    planner->new_nodes.len = planner->sim->nodes.len - planner->simulated.len;
}
