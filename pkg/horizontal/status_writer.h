/* Keeps a policy's status true, with few writes. */
#pragma once
#include "horizontal/policy_state.h"

void status_writer_advance(struct policy_state *state, int64_t now);
