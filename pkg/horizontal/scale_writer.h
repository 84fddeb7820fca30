/* Writes a policy's count to its target. */
#pragma once
#include "horizontal/policy_state.h"

void scale_writer_advance(struct policy_state *state, int64_t now);
/* Whether a write is held back because another manager keeps resetting the count. */
bool scale_writer_is_contested(const struct policy_state *state, int64_t now);
