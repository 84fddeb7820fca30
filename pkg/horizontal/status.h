/* Composing a policy's status, and telling when it is worth a write. */
#pragma once
#include "horizontal/reconcile_result.h"

/* A status in the making. It borrows its texts. */
struct status_draft {
    struct policy_status status;
    const struct policy_status *stored;
    struct arena *arena;
    int64_t now;
};
/* Starts with the counts and the conditions Ready and Running. */
struct status_draft status_draft_start(const struct reconcile_result *result, const struct scale_policy *policy,
                                       struct arena *arena, int64_t now);
static inline void status_draft_condition(struct status_draft *draft, struct condition condition) {
    conditions_set(draft->arena, &draft->status.conditions, condition, &draft->stored->conditions, draft->now);
}

enum status_change policy_status_compare(const struct policy_status *status, const struct policy_status *stored);
/* Replaces the whole status with this JSON, and tells the cache. */
bool policy_status_write(const struct reconciler *reconciler, const struct record *policy, const char *status,
                         struct error *err);
