/* Decides, with no I/O, what a replica does next about the Lease. Times are on our own monotonic clock, so that
 * replicas need not agree on the time of day. */
#pragma once
#include "objects/lease.h"

/* Start it zeroed. */
struct lease_candidate {
    bool leading;
    int64_t renew_at;
    uint64_t seen_version; /* a hash of the Lease's resourceVersion when another replica last wrote it */
    int64_t free_at;       /* when that replica's hold lapses */
};

enum lease_action { LEASE_WAIT, LEASE_CLAIM, LEASE_RENEW, LEASE_STEP_DOWN };

/* `lease` is NULL if there is none. For BALLOT_WAIT, *until is when to ask again unless the Lease changes. */
enum lease_action candidate_decide(struct lease_candidate *candidate, const struct lease *lease, const char *identity,
                                   int64_t now, int64_t *until);
