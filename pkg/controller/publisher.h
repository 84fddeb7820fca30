/* Keeps the status ConfigMap current: at once when something happens, and otherwise with a heartbeat. */
#pragma once
#include "base/once.h"
#include "engine/published_state.h"

/* Set the first two, and leave the rest zero. */
struct publisher {
    struct kube *kube;
    const struct controller_home *home;
    uint64_t published, counts; /* hashes of what was last written */
    int64_t written_at, not_before;
    struct once logged;
};

/* Sets the state's heartbeat. Returns the clock_now() at which to offer the state again. */
int64_t publisher_offer(struct publisher *publisher, struct controller_state *state);
/* Says that no controller is running, and leaves the last good settings for the next one. */
void publisher_sign_off(struct publisher *publisher, struct controller_state *state);
