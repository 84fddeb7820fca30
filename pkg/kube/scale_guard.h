/* The rule for other writers of replicas. Pure. */
#pragma once
#include "base/buf.h"

#define SCALE_UNNAMED_MANAGER "another manager"

/* When another writer resets replicas, we restore them at most three times in ten minutes. A zeroed guard knows of no
 * reset. Times are on any one clock, above 0. */
enum { SCALE_MAX_RESTORES = 3 };
#define SCALE_RESTORE_PERIOD (10 * TIME_MINUTE)
struct scale_guard {
    int64_t reset_at;                     /* of a reset that we have not yet written over, or 0 */
    int64_t restores[SCALE_MAX_RESTORES]; /* oldest first */
    struct short_text manager;            /* of the last reset */
};
/* The count changed without us. Our own commands write under our manager's name, and do not count. */
void scale_guard_note_reset(struct scale_guard *guard, const char *manager, int64_t now);
/* Whether the last ten minutes have had all their restores. */
bool scale_guard_is_spent(const struct scale_guard *guard, int64_t now);
bool scale_guard_allows(const struct scale_guard *guard, int64_t now);
void scale_guard_note_write(struct scale_guard *guard, int64_t now);
/* Counts one that an HPA or an earlier process made. Its time may be from before the clock began. */
void scale_guard_add_restore(struct scale_guard *guard, int64_t time);
