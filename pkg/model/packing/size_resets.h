/* We yield to another writer that keeps resetting a group's size. The count is in the timers, so a successor has it. */
#pragma once
#include "model/packing/cluster_snapshot.h"
#include "model/packing/timers.h"

void size_resets_note_write(struct node_timers *timers, const char *group_id, int64_t size, int64_t now);
/* Notes the sizes that changed without us, and skips the groups that we have written back too often. */
void size_resets_detect(struct arena *arena, struct node_timers *timers, struct cluster_snapshot *snapshot,
                        int64_t now);
