/* The readings of one container of one pod, packed into a few bytes each, in the order that they came. */
#pragma once
#include "base/arena.h"
#include "model/sizing/series.h"

struct packed_reading {
    int64_t time, amounts[RESOURCE_COUNT]; /* Either may be AMOUNT_UNSET. */
};

/* It starts zeroed. */
struct packed_readings {
    struct buf packed;
    struct packed_reading last;
    size_t count;
};
void packed_readings_add(struct packed_readings *readings, struct packed_reading reading);
/* Gives each resource's series its samples, in time order and in the arena, and frees the readings. Of those with the
 * same time, the largest amounts count. Returns how many had another's time and different amounts. */
size_t packed_readings_unpack(struct packed_readings *readings, struct arena *arena,
                              struct series series[RESOURCE_COUNT]);
