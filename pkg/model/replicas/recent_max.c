#include "model/replicas/recent_max.h"

#include <stdlib.h>

struct recent_value {
    int64_t step, value;
};

void recent_max_init(struct recent_max *recent, int64_t span) {
    *recent = (struct recent_max){.span = span};
    if (span > 0) recent->ring = heap_alloc(sizeof(struct recent_value) * (size_t)span);
}

void recent_max_release(struct recent_max *recent) {
    free(recent->ring);
    *recent = (struct recent_max){0};
}

static struct recent_value *at(const struct recent_max *recent, int64_t index) {
    index += recent->first;
    return &recent->ring[index < recent->span ? index : index - recent->span];
}

int64_t recent_max_add(struct recent_max *recent, int64_t step, int64_t value) {
    while (recent->len && step - at(recent, 0)->step >= recent->span) {
        recent->first = at(recent, 1) - recent->ring;
        recent->len--;
    }
    while (recent->len && at(recent, recent->len - 1)->value <= value) recent->len--;
    if (!recent->len || at(recent, recent->len - 1)->step < step)
        *at(recent, recent->len++) = (struct recent_value){.step = step, .value = value};
    return at(recent, 0)->value;
}
