/* What a replica does next about the Lease. Pure. Times are on our own monotonic clock, so that replicas need not agree
 * on the time of day. */
#pragma once
#include "objects/lease.h"

/* Zero has seen nothing. */
struct ballot {
    bool leading;
    int64_t renew_at;
    /* Of another's hold on the Lease. */
    uint64_t seen_version;
    int64_t free_at;
};

enum ballot_move { BALLOT_WAIT, BALLOT_CLAIM, BALLOT_RENEW, BALLOT_STEP_DOWN };

/* `lease` is NULL if there is none. For BALLOT_WAIT, *until is when to ask again unless the Lease changes. */
enum ballot_move ballot_decide(struct ballot *ballot, const struct lease *lease, const char *identity, int64_t now,
                               int64_t *until);
