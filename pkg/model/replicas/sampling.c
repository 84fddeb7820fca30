#include "model/replicas/sampling.h"

#include <math.h>

enum { SCRAPE_ALL_UP_TO = 3 };
/* (1.96 * 10 / 5) squared: 95% confidence of an error below 5, for a standard deviation of 10. */
static const double UNBOUNDED_SAMPLE = 15.3664;

size_t sample_size(size_t pods) {
    if (pods <= SCRAPE_ALL_UP_TO) return pods;
    return (size_t)ceil((double)pods * UNBOUNDED_SAMPLE / ((double)pods + UNBOUNDED_SAMPLE - 1));
}

static void shuffle(size_t *items, size_t count, uint64_t (*random)(uint64_t bound)) {
    for (size_t left = count; left > 1; left--) {
        size_t chosen = random(left), last = items[left - 1];
        items[left - 1] = items[chosen];
        items[chosen] = last;
    }
}

void sample_order(size_t *order, const bool *preferred, size_t count, uint64_t (*random)(uint64_t bound)) {
    size_t front = 0, back = count;
    for (size_t i = 0; i < count; i++) order[preferred[i] ? front++ : --back] = i;
    shuffle(order, front, random);
    shuffle(order + front, count - front, random);
}

double counter_rate(double before, double after, double seconds) {
    return (after < before ? after : after - before) / seconds;
}
