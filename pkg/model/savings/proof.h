/* How sizes would have fared against the history that was read. */
#pragma once
#include "model/savings/usage_log.h"
#include "model/sizing/advice.h"

/* A trial is a container over the whole history or, in a backtest, over one day. */
struct proof {
    int64_t trials;
    int64_t limit_reached;                 /* Trials in which memory reached its limit, or CPU passed its own. */
    int64_t memory_above_request;          /* Trials in which it did so at any time. */
    double cpu_samples, cpu_above_request; /* Of containers that request CPU. */
};
void proof_add(struct proof *sum, const struct proof *more);
/* The share of the time, or NaN if there was none. */
double proof_cpu_share(const struct proof *proof);

struct proof proof_replay(const struct usage_log *log, const struct container *size);

struct backtest_facts {
    const struct usage_log *log;
    const struct container *today;
    const bool *is_held;   /* For each resource, whether it is left alone. */
    const struct vpa *vpa; /* May be NULL. */
    const struct settings *settings;
};
/* Sizes each day from the days before it, as `recommend --apply` would have that midnight, and replays the day against
 * that size. Days with too little history before them are left out. */
struct proof proof_backtest(const struct backtest_facts *facts);
