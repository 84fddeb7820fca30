/* The memory as JSON, which the controller publishes: a successor takes it over, and `status nodes` shows it. */
#pragma once
#include "model/packing/memory.h"

/* Beyond this many, unneeded nodes are left out. */
enum { MEMORY_TEXT_MAX_NODES = 200 };

void memory_encode(const struct node_memory *memory, const char *leader_node, struct buf *out);
/* Text that is not ours gives nothing. Returns the leader's node, in the arena, or "". */
const char *memory_decode(struct arena *arena, struct node_memory *memory, const char *text);
