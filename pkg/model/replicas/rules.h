/* What a load policy asks for, with every default filled in, and the reasons that a decision can give. */
#pragma once
#include "objects/scale_policy_status.h"

enum { TICK_SECONDS = 2 };
#define MAX_REPLICAS INT64_C(2147483647)
/* Larger readings are refused: they would swallow the small ones in a window's running total. */
#define MAX_LOAD 1e15
#define SMALLEST_TARGET 0.01

struct load_rules {
    double target, utilization_percent;
    double panic_window_percent, panic_threshold_percent;
    double max_up_rate, max_down_rate;
    int64_t stable_window, scale_down_delay; /* whole seconds, in milliseconds */
    int64_t activation_scale;                /* 1 for none */

    int64_t min, max; /* max 0 is unbounded */
    bool sleeps;      /* by a schedule: only a connection gets a pod */
    int64_t fallback; /* 0 for none */
    int64_t grace_period, retention, progress_deadline;
    bool needs_route; /* the last pod may go only when the waker takes its traffic */
};

/* The last rule that shaped a count. */
enum replica_limit {
    LIMIT_NONE,
    LIMIT_UP_RATE,
    LIMIT_DOWN_RATE,
    LIMIT_ACTIVATION_SCALE,
    LIMIT_PANIC,
    LIMIT_DELAY,
    LIMIT_LAST_OF_KPA = LIMIT_DELAY,
    LIMIT_NO_DATA,
    LIMIT_FALLBACK,
    LIMIT_SHORT_HISTORY,
    LIMIT_PODS_STARTING,
    LIMIT_CONNECTION,
    LIMIT_MIN,
    LIMIT_MAX,
    LIMIT_ACTIVATING,
    LIMIT_ACTIVATION_TIMEOUT,
    LIMIT_RECENTLY_ACTIVE,
    LIMIT_GRACE,
    LIMIT_RETENTION,
    LIMIT_NO_ROUTE,
    LIMIT_CONTROLLED,
    LIMIT_NO_TARGET,
    LIMIT_FROZEN,
    LIMIT_ASLEEP,
    LIMIT_COUNT
};

struct limited_count {
    int64_t replicas;
    enum replica_limit limit;
};

/* One word, as a policy's status has it: "MaxReplicas". */
const char *limit_name(enum replica_limit limit);
const char *limit_meaning(enum replica_limit limit);
/* LIMIT_NONE for a name that is not known. */
enum replica_limit limit_named(const char *name);

/* The load that one pod should carry. */
double rules_goal(const struct load_rules *rules);
int64_t rules_panic_seconds(const struct load_rules *rules);
int64_t rules_clamp(const struct load_rules *rules, int64_t replicas);
