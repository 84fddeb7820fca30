/* The history that the engine keeps between passes: an aggregate for each container of each VPA. No I/O. Times named
 * *_at are on the monotonic clock, so that a jump of the wall clock ages nothing. */
#pragma once
#include "base/map.h"
#include "model/sizing/estimate.h"

struct container_history {
    struct container_history *next; /* in order of name */
    struct aggregate aggregate;
    struct map pods; /* by pod name, each one's struct usage_state */
    bool present;    /* in the template or a live pod, at the last pass that could tell */
    bool is_sidecar;
    int64_t created_at, fed_at; /* fed_at is 0 until this process has a sample of its own */

    bool annotated;        /* its checkpoint has annotations, as far as we know */
    char *checkpoint_name; /* NULL until a checkpoint has been read or written */
    bool unsaved;
    bool listed; /* its checkpoint was seen by the collection that is under way */
    int64_t saved_at, save_due_at;
    char name[];
};

struct vpa_history {
    struct container_history *containers;
    char *target_name;
    int64_t seen_at, status_written_at;
    bool loaded;        /* its stored history has been taken in */
    bool started_blank; /* it had no recommendation when we met it, so none can be made worse by missing history */
    bool sampled;
    char key[]; /* the VPA's */
};

/* Zero is empty. */
struct ledger {
    struct map vpas;
    int64_t surveyed_at; /* the seen_at of the VPAs that the last pass served */
};

/* These find or create. A VPA that now names another workload starts afresh. */
struct vpa_history *ledger_open(struct ledger *ledger, const char *key, const char *target_name, bool is_blank,
                                int64_t now);
struct container_history *vpa_history_container(struct vpa_history *history, const char *name,
                                                const struct settings *settings, int64_t now);
struct usage_state *container_history_pod(struct container_history *container, const char *pod);

void container_history_note_sample(struct container_history *container, int64_t now);
/* Moves all of `from` into `into`, and frees it. */
void vpa_history_absorb(struct vpa_history *into, struct vpa_history *from, const struct settings *settings,
                        int64_t now);
struct vpa_history *vpa_history_new(const char *key);
void vpa_history_free(struct vpa_history *history);

/* Forgets the pods for which `is_gone` says so. */
void container_history_forget_pods(struct container_history *container,
                                   bool (*is_gone)(const char *pod, const void *context), const void *context);
/* Whether it has gone without samples for longer than history is kept. */
bool container_history_expired(const struct container_history *container, const struct memory_rules *rules,
                               int64_t now);
void vpa_history_drop(struct vpa_history *history, struct container_history *container);
/* Forgets the VPAs last seen before this time. */
void ledger_forget(struct ledger *ledger, int64_t before);
void ledger_release(struct ledger *ledger);
