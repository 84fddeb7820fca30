#include "model/sizing/timeline.h"

#include <math.h>

struct timeline *timeline_new(int64_t start, int64_t end) {
    struct timeline *timeline = HEAP_NEW(struct timeline);
    timeline->start = start;
    timeline->end = end;
    RESOURCE_EACH (r)
        for (size_t i = 0; i < TIMELINE_SLOTS; i++) timeline->slots[r][i] = NAN;
    return timeline;
}

size_t timeline_slot(const struct timeline *timeline, int64_t time) {
    int64_t slot = (time - timeline->start) * TIMELINE_SLOTS / (timeline->end - timeline->start + 1);
    return (size_t)MAX(0, MIN(slot, TIMELINE_SLOTS - 1));
}

void timeline_add(struct timeline *timeline, const struct series *series) {
    for (const struct sample *sample = series->samples; sample < series->samples + series->count; sample++) {
        double *most = &timeline->slots[series->kind][timeline_slot(timeline, sample->time)];
        *most = fmax(*most, (double)sample->amount);
    }
}
