/* Packs a pod at a time, for pods whose fit depends on their neighbours. It takes a checked attempt. */
#pragma once
#include "model/savings/pack_attempt.h"

/* Opens a node in each zone, or other domain, over which the tier's pods spread. Giving up all but one zone would
 * satisfy the scheduler, and defeat what the constraint is for. */
void pack_open_domains(struct pack_attempt *attempt, const struct pack_tier *tier);
/* Places the tier's particular pods. What it cannot place is left unplaced. */
void pack_by_pod(struct pack_attempt *attempt, const struct pack_tier *tier);
/* Tries the unplaced pods again: on the first node that they fit or, if `may_open`, on a further one. */
void pack_unplaced(struct pack_attempt *attempt, bool may_open);
