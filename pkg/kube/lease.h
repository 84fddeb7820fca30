/* The compact record of a Lease. */
#pragma once
#include "kube/record.h"

struct lease {
    struct record meta;
    const char *holder; /* "" once it is released */
    int64_t duration, acquired, renewed, transitions;
};

/* A record_decoder, which needs no context. */
bool lease_decode(struct arena *arena, const struct json *object, void *record, void *context);
/* By the holder's clock, so only good for telling whether some other program is about. */
static inline bool lease_looks_held(const struct lease *lease, int64_t now) {
    return *lease->holder && now < lease->renewed + lease->duration;
}
