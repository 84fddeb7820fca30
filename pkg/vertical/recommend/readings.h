/* The readings of one container of one pod, packed into a few bytes each, in the order that they came. */
#pragma once
#include "vertical/recommend/study.h"

struct usage_reading {
    int64_t time, amounts[RESOURCE_COUNT]; /* either may be AMOUNT_UNSET */
};

/* Zero is empty. */
struct readings {
    struct buf packed;
    struct usage_reading last;
    size_t count;
};

void readings_add(struct readings *readings, struct usage_reading reading);
/* Gives them to the study in time order, and frees them. Of those with the same time, the largest amounts count.
 * Returns how many had another's time and different amounts. */
size_t readings_hand_over(struct readings *readings, struct study *study, struct studied_container *studied);
