#include "controller/candidate.h"

#include "base/map.h"

enum lease_action candidate_decide(struct lease_candidate *candidate, const struct lease *lease, const char *identity,
                                   int64_t now, int64_t *until) {
    bool is_others = lease && !text_equal(lease->holder, identity);
    /* A Lease that is deleted keeps its last expiry: its holder may go on acting until then. */
    if (is_others && str_hash(str_of(lease->meta.version)) != candidate->seen_version) {
        candidate->seen_version = str_hash(str_of(lease->meta.version));
        candidate->free_at = *lease->holder ? now + lease->duration : now;
    }
    if (candidate->leading && is_others) return LEASE_STEP_DOWN;
    *until = candidate->leading || (lease && !is_others) ? candidate->renew_at
                                                         : MAX(candidate->free_at, candidate->renew_at);
    if (now < *until) return LEASE_WAIT;
    return candidate->leading ? LEASE_RENEW : LEASE_CLAIM;
}
