/* Knative's moving average: a ring of one-second slots. Times are whole seconds that never go back. */
#pragma once
#include "base/common.h"

struct load_window {
    double *slots;
    int64_t length, first, last;
    int64_t cleared; /* Slots up to this second hold nothing from an earlier turn of the ring. */
    double total;
    bool written;
};

void window_init(struct load_window *window, int64_t seconds);
void window_release(struct load_window *window);
/* Two samples in one second add up. Seconds skipped since the last sample count as zero load. */
void window_record(struct load_window *window, int64_t second, double value);
/* Rounded to six decimals. */
double window_average(struct load_window *window, int64_t second);
