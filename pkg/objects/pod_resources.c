#include "objects/pod_resources.h"

struct sizes sizes_of(const struct container *container) {
    return (struct sizes){{container->requests[RESOURCE_CPU], container->requests[RESOURCE_MEMORY]},
                          {container->limits[RESOURCE_CPU], container->limits[RESOURCE_MEMORY]}};
}

static int64_t total(const struct containers *containers, enum resource r, bool of_limits) {
    int64_t lasting = 0, at_start = 0;
    VEC_EACH (container, containers) {
        int64_t amount = MIN(MAX((of_limits ? container->limits : container->requests)[r], 0), SHAPE_MAX_AMOUNT);
        if (container->role == CONTAINER_INIT)
            at_start = MAX(at_start, lasting + amount);
        else
            lasting = MIN(lasting + amount, SHAPE_MAX_AMOUNT);
    }
    return MAX(lasting, at_start);
}

struct sizes shape_totals(const struct containers *containers) {
    return (struct sizes){{total(containers, RESOURCE_CPU, false), total(containers, RESOURCE_MEMORY, false)},
                          {total(containers, RESOURCE_CPU, true), total(containers, RESOURCE_MEMORY, true)}};
}

enum qos_class shape_qos(const struct containers *containers) {
    bool any = false, all_equal = true;
    VEC_EACH (container, containers) {
        RESOURCE_EACH (r) {
            any |= container->requests[r] > 0 || container->limits[r] > 0;
            all_equal &= container->limits[r] > 0 && container->requests[r] == container->limits[r];
        }
    }
    return !any ? QOS_BEST_EFFORT : all_equal ? QOS_GUARANTEED : QOS_BURSTABLE;
}

struct containers shape_copy(struct arena *arena, const struct containers *containers) {
    struct containers copy = {ARENA_ARRAY(arena, struct container, containers->len), containers->len};
    for (size_t i = 0; i < copy.len; i++) copy.items[i] = containers->items[i];
    return copy;
}

static void fill_defaults(struct container *container, enum resource r, const struct size_range *range) {
    if (container->requests[r] == AMOUNT_UNSET) container->requests[r] = container->limits[r];
    if (container->requests[r] == AMOUNT_UNSET && range->default_request)
        container->requests[r] = range->default_request;
    if (container->limits[r] == AMOUNT_UNSET && range->default_limit) container->limits[r] = range->default_limit;
}

struct containers shape_admitted(struct arena *arena, const struct containers *template,
                                 const struct size_range ranges[RESOURCE_COUNT]) {
    struct containers admitted = shape_copy(arena, template);
    VEC_EACH (container, &admitted) {
        fill_defaults(container, RESOURCE_CPU, &ranges[RESOURCE_CPU]);
        fill_defaults(container, RESOURCE_MEMORY, &ranges[RESOURCE_MEMORY]);
    }
    return admitted;
}

int64_t fraction_down(int64_t amount, int64_t numerator, int64_t denominator) {
    __int128 scaled = (__int128)amount * numerator / denominator;
    return (int64_t)MIN(scaled, SHAPE_MAX_AMOUNT);
}

int64_t fraction_up(int64_t amount, int64_t numerator, int64_t denominator) {
    __int128 scaled = ((__int128)amount * numerator + denominator - 1) / denominator;
    return (int64_t)MIN(scaled, SHAPE_MAX_AMOUNT);
}

int64_t whole_down(enum resource r, int64_t amount) {
    return MIN(amount, SHAPE_MAX_AMOUNT) / whole_unit(r) * whole_unit(r);
}

int64_t whole_up(enum resource r, int64_t amount) {
    return whole_down(r, MIN(amount, SHAPE_MAX_AMOUNT) + whole_unit(r) - 1);
}
