/* Another writer that keeps resetting a group's size wins. The count is in the memory, so a successor keeps it. */
#pragma once
#include "model/packing/memory.h"
#include "model/packing/world.h"

void resets_note_write(struct node_memory *memory, const char *group_id, int64_t size, int64_t now);
/* Notes the sizes that changed without us, and skips the groups that we have written back too often. */
void resets_review(struct arena *arena, struct node_memory *memory, struct world *world, int64_t now);
