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
