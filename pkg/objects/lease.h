/* The compact record of a Lease. */
#pragma once
#include "kube/client.h"
#include "kube/record.h"

struct lease {
    struct record meta;
    const char *holder; /* "" once it is released */
    int64_t duration, acquired, renewed, transitions;
};

/* A record_decoder, which needs no context. */
bool lease_decode(struct arena *arena, const struct json *object, void *record, void *context);
/* Who holds the Lease now: "" if nobody does, or it cannot be read. It goes by the holder's clock, so it is only good
 * for telling whether some other program is about. */
const char *lease_holder(struct kube *kube, struct arena *arena, const char *namespace, const char *name, int64_t now);
