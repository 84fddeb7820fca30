/* Packs a node at a time, which is the tightest way for pods that only need room. */
#pragma once
#include "model/savings/pack_attempt.h"

/* Places the tier's remaining pods, but in a checked attempt not the particular ones. It fills the nodes in use, and
 * then opens those that do most for their price. What it cannot place is left unplaced. */
void pack_by_node(struct pack_attempt *attempt, const struct pack_tier *tier);
