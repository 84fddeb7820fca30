#include "controller/ballot.h"

#include "base/map.h"

enum ballot_move ballot_decide(struct ballot *ballot, const struct lease *lease, const char *identity, int64_t now,
                               int64_t *until) {
    bool is_others = lease && !text_equal(lease->holder, identity);
    /* A Lease that is deleted keeps its last expiry: its holder may go on acting until then. */
    if (is_others && str_hash(str_of(lease->meta.version)) != ballot->seen_version) {
        ballot->seen_version = str_hash(str_of(lease->meta.version));
        ballot->free_at = *lease->holder ? now + lease->duration : now;
    }
    if (ballot->leading && is_others) return BALLOT_STEP_DOWN;
    *until = ballot->leading || (lease && !is_others) ? ballot->renew_at : MAX(ballot->free_at, ballot->renew_at);
    if (now < *until) return BALLOT_WAIT;
    return ballot->leading ? BALLOT_RENEW : BALLOT_CLAIM;
}
