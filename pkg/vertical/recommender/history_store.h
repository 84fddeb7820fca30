/* The histories that the recommender keeps between passes, one for each VPA. It does no I/O. Times named *_at are on
 * the monotonic clock, so that a jump of the wall clock ages nothing. */
#pragma once
#include "model/sizing/history.h"

struct target_history {
    char *target; /* The workload's name; NULL until the VPA has named one that exists. */
    struct workload_history usage;
};

struct vpa_history {
    struct target_history current;
    struct target_history previous; /* Kept in case the VPA turns back to it. */
    int64_t seen_at, status_written_at;
    bool loaded;        /* Its stored history has been taken in. */
    bool started_blank; /* It had no recommendation when we met it, so missing history can make none worse. */
    bool sampled;
    bool held_back; /* The VPA recommender is writing in its namespace. */
    char key[];     /* The VPA's. */
};

/* It starts zeroed. */
struct history_store {
    struct map vpas;
    int64_t passed_at; /* The seen_at of the VPAs that the last pass served. */
};

/* Finds or creates. */
struct vpa_history *history_store_open(struct history_store *store, const char *key, bool is_blank, int64_t now);
/* Forgets the VPAs last seen before this time. */
void history_store_forget(struct history_store *store, int64_t before);
void history_store_release(struct history_store *store);

/* Call it with a target that exists, so that a mistyped name costs nothing. Returns whether history starts afresh. */
bool vpa_history_retarget(struct vpa_history *history, const char *target);
/* Whether the workload no longer has it, and its last sample is older than history is kept. */
bool container_history_expired(const struct container_history *container, const struct memory_rules *rules,
                               int64_t now);
