/* A load policy's readings, and the ticks that decide its count. */
#pragma once
#include "horizontal/policy_state.h"

/* Starts, adjusts or ends the load state after a reconcile. `before` is the policy that the previous one saw. */
void load_loop_follow(struct policy_state *state, const struct scale_policy *before);
void load_loop_end(struct policy_state *state);
/* Starts the readings that are due. Returns whether it decided anything without waiting for them. */
bool load_loop_beat(struct policy_state *state, int64_t now);
/* Whether there is a decision, and no first reading is still out. True for any other kind of policy. */
bool load_loop_is_settled(const struct policy_state *state);
/* A tick between the regular ones, which may raise the count but never lowers it. */
void load_loop_react(struct policy_state *state);
