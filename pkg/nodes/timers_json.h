/* The timers as JSON, which the controller publishes: a successor takes them over, and `status nodes` uses them. */
#pragma once
#include "model/packing/timers.h"

/* Beyond this many, unneeded nodes and refused pods are left out. */
enum { TIMERS_JSON_MAX_NAMES = 200 };

void timers_encode(const struct node_timers *timers, const char *leader_node, struct buf *out);
/* Text that is not ours gives nothing. Returns the leader's node, in the arena, or "". */
const char *timers_decode(struct arena *arena, struct node_timers *timers, const char *text);
