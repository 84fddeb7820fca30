#include "model/replicas/threshold.h"

#include <math.h>

static bool is_pinned(const struct threshold_facts *facts) {
    if (facts->pods_differ && facts->present != THRESHOLD_ABSENT) return facts->present == THRESHOLD_PINNED;
    return facts->sized_in_place && facts->has_pods && !facts->pods_have_extra;
}

int64_t threshold_pinned_amount(const struct threshold_facts *facts) {
    return is_pinned(facts) ? (int64_t)ceil((double)facts->template_request * (double)facts->percent / 100) : 0;
}
