/* Drives the policies: each is reconciled when it has changed, and then its count and its status are written. */
#pragma once
#include "horizontal/policy_state.h"

/* Starts the jobs of the policies that are due, and frees the removed ones that have no job out. */
void policy_loop_advance(struct horizontal *engine);
/* Each whole second, while any policy asks for it. */
void policy_loop_beat(struct policy_state *state, int64_t now);
/* Unless the engine is stopping, a target that sleeps is woken. */
void policy_loop_remove(struct policy_state *state);
