#include "model/replicas/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double PRECISION = 1e6;

void window_init(struct load_window *window, int64_t seconds) {
    *window = (struct load_window){.slots = heap_alloc(sizeof(double) * (size_t)seconds), .length = seconds};
}

void window_release(struct load_window *window) {
    free(window->slots);
    *window = (struct load_window){0};
}

static void clear_until(struct load_window *window, int64_t second) {
    while (window->cleared < second) {
        double *slot = &window->slots[++window->cleared % window->length];
        window->total -= *slot;
        *slot = 0;
    }
}

void window_record(struct load_window *window, int64_t second, double value) {
    if (!window->written || second - window->last >= window->length) {
        memset(window->slots, 0, sizeof(double) * (size_t)window->length);
        window->total = 0;
        window->first = window->cleared = second;
    }
    clear_until(window, second);
    window->written = true;
    window->last = second;
    window->slots[second % window->length] += value;
    window->total += value;
}

double window_average(struct load_window *window, int64_t second) {
    int64_t silence = second - window->last;
    if (!window->written || silence >= window->length) return 0;
    clear_until(window, second);
    int64_t covered = MIN(window->last - window->first + 1, window->length - silence);
    double average = round(window->total / (double)covered * PRECISION) / PRECISION;
    /* The running total can drift to just below zero. */
    return average > 0 ? average : 0;
}
