/* Looks for an instance type that would hold a group's pods for less, where the group's own wastes CPU or memory. */
#pragma once
#include "model/savings/repack.h"

struct shape_advice {
    const struct fleet_group *group;
    enum resource wasted;
    double utilization[RESOURCE_COUNT];
    const char *instance_type;
    int64_t nodes;
    double worth; /* By the month. */
};
typedef VEC(struct shape_advice) shape_advice_list;

/* The types that it knows are those in the cluster, and those whose size the prices give. It goes by sizes alone. */
shape_advice_list shapes_advise(struct arena *arena, const struct pack_request *request, const struct layout *layout,
                                const struct price_list *prices);
