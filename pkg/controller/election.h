/* Leadership by a Lease, pursued in a task of its own. The client's writes are fenced off whenever the Lease is not
 * known to be ours. The task that starts the election is woken when the term changes. */
#pragma once
#include "engine/published_state.h"

struct election;
struct election *election_start(struct kube *kube, const struct controller_home *home, const char *identity,
                                const struct settings *settings);
/* Counts our terms as leader, and is 0 between them. A term outlasts an outage unless another replica takes over. */
int64_t election_term(const struct election *election);
/* Releases the Lease if it is ours. Ignores NULL. */
void election_finish(struct election *election);

/* For a process that would act without standing by: fails if some replica leads now. */
bool election_check_vacant(struct kube *kube, const struct controller_home *home, const struct settings *settings,
                           struct error *err);
