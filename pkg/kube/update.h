/* The one loop for a write with a precondition: write, and after losing a race read again and repeat. */
#pragma once
#include "base/error.h"

struct kube_update {
    /* Reads the object from the server. It fails, and so ends the update, if the change no longer makes sense. */
    bool (*read)(void *context, struct error *err);
    /* Computes the change from the last state known, and sends it with that state's resourceVersion, or creates the
     * object. ERROR_CONFLICT and ERROR_EXISTS mean that the race was lost. */
    bool (*write)(void *context, struct error *err);
    void *context;
    bool read_first; /* False if the caller already knows a state to start from, as from a cache. */
};

/* Fails with the error of either step, or with ERROR_BUSY after losing eight races in a row. */
bool kube_update(const struct kube_update *update, struct error *err);
