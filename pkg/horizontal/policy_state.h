/* What the engine keeps of one policy. Only the engine's task touches it. Whatever blocks goes to the workqueue as a
 * job that carries its own inputs, and at most one job of each kind is out for a policy, or for each of its loads. */
#pragma once
#include "base/once.h"
#include "horizontal/asleep.h"
#include "horizontal/changes.h"
#include "horizontal/reconcile_result.h"
#include "kube/scale_guard.h"
#include "model/replicas/load_decision.h"
#include "wake/waker.h"

/* Separate queues keep a slow Prometheus, or a thousand statuses, from delaying a wake-up. Each source has its own. */
enum horizontal_queue { QUEUE_RECONCILE, QUEUE_SCALE, QUEUE_WAKE, QUEUE_STATUS, QUEUE_FIRST_SOURCE };

#define HORIZONTAL "horizontal"
#define POLICY_RETRY_DELAY (2 * TIME_SECOND)

/* What all policies share. */
struct horizontal {
    const struct engine_env *env;
    const struct settings *settings;
    struct reconciler reconciler;
    struct cache *vpas; /* NULL until there is a policy and the resize engine is on */
    struct change_queue changes;
    struct workqueue *workqueue;
    struct waker *waker; /* NULL in a single pass and in a dry run */
    struct load_clients clients;
    struct map states;         /* by the policy's key */
    struct error list_failure; /* why the policies cannot be trusted; ERROR_NONE if they can */
    struct policy_state *due;  /* the first of those to advance before the pass ends */
    struct asleep asleep;
    struct arena scratch;
    int64_t next_beat;
    bool frozen, listed, swept, stopping;
};

/* The readings of one load. */
struct load_reader {
    const struct load_source *source;
    bool is_out, is_awaited; /* a job has it; and the tick that is due waits for it */
    bool timed_out;          /* the last reading, or a part of it */
    int64_t asked_at, next_at;
    int64_t read_at;               /* Unix time of the last figure, or 0 */
    struct policy_problem failure; /* of the last reading */
    void *memory;                  /* the source's; NULL while a job has it */
};

/* Exists while a policy with a load or a wake service is in force. */
struct load_state {
    struct load_reader *readers; /* in the order of the policy's loads, and of the history's */
    struct load_decision_state history;
    struct load_decision decision; /* of the last tick */
    int64_t decided_at;            /* 0 before the first */
    bool tick_due;                 /* it waits for readings */

    struct snapshot pods; /* as the last reconcile saw them */
    int64_t pod_left_at;  /* the Unix time at which one of them last went, or 0 */

    struct wake_state wake;
    int64_t accepted_seen;
    int64_t route_since; /* 0 while the route is not published */
};

struct policy_state {
    struct horizontal *engine;
    char *key;
    const struct scale_policy *policy;     /* the latest */
    const struct scale_policy *reconciled; /* as the last complete reconcile saw it; NULL before the first */
    struct reconcile_result result;        /* its replicas follow our own writes */
    struct policy_problem problem;         /* why the latest reconcile was incomplete */
    bool dirty;                            /* something changed since that reconcile began */
    int64_t reconcile_at;                  /* when to repeat it anyway */

    struct load_state *load;
    uint64_t load_epoch; /* tells a reading for an earlier source from one for the present */

    int64_t desired; /* or REPLICAS_UNKNOWN */
    const char *desired_for;
    int64_t dry_run_count; /* in a dry run, the last count that we would have written */
    uint64_t write_epoch;
    bool writing_zero; /* the last write was of zero, and it is out or its outcome is unknown */
    int64_t write_at;  /* not before then, after a failure */
    struct policy_problem write_failure;
    struct scale_guard guard;
    struct restores restores; /* the guard's, for the status */
    struct replica_changes changes;

    int64_t status_written, status_at;
    struct once status_warning, ready_warning;

    size_t readings; /* that are out */
    bool reconciling, scaling, writing_status;
    bool is_due;
    struct policy_state *next_due;
    bool removed; /* it is freed when its last job is back */
};

/* Whether the last complete reconcile was of the policy's present spec. */
static inline bool policy_state_is_current(const struct policy_state *state) {
    return state->reconciled && state->reconciled->meta.generation == state->policy->meta.generation;
}

/* Asks for the policy to be advanced before the present pass ends. */
void policy_state_mark_due(struct policy_state *state);

struct policy_state *policy_state_open(struct horizontal *engine, const struct scale_policy *policy);
void policy_state_free(struct policy_state *state);
/* Takes in a newer record of the same policy. */
void policy_state_update(struct policy_state *state, const struct scale_policy *policy);
/* Something that the last reconcile saw has changed. */
void policy_state_invalidate(struct policy_state *state);
/* Asks for a beat at or soon after that time. */
void policy_state_schedule(const struct policy_state *state, int64_t at);
