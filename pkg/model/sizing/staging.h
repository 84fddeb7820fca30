/* The decisions of a staged change: whether a rollout means an outage, when the next may begin, and how one fares. */
#pragma once
#include "model/sizing/quota_room.h"
#include "objects/rollout_state.h"

/* Why the rollout would leave no pod serving, or NULL. `ready` pods serve now. */
const char *staging_outage(const struct rollout_state *state, int64_t ready);
/* Why a new template replaces no pod now, or NULL. It has `live` pods. */
const char *staging_deferral(const struct rollout_state *state, int64_t live);

enum stage_phase { STAGE_WAITING, STAGE_ROLLING, STAGE_ENDED };
struct stage {
    enum stage_phase phase;
    const struct rollout *rollout; /* NULL if it replaces no pod. */
    bool is_daemon_set, awaits_daemon_sets;
};
/* Stages begin in order, so those before `next` have begun. */
bool staging_may_begin(const struct constraints *constraints, const struct stage *stages, size_t next,
                       int64_t parallel);

/* The pods that were amiss before the change, which is therefore not to blame for as many new ones. */
struct rollout_baseline {
    int64_t unready, crashing, unscheduled;
};
void staging_count_old_pod(struct rollout_baseline *baseline, const struct pod *pod);
bool staging_crash_loops(const struct pod *pod, const struct container *container);

struct rollout_pod {
    const struct pod *pod;
    bool is_new;
    int64_t unschedulable_for; /* 0 unless the scheduler has refused it, and no node is on its way. */
};

struct rollout_facts {
    const struct rollout_state *state;
    int64_t generation; /* The one that our change made. */
    struct containers before, after;
    struct rollout_baseline baseline;
    VEC(struct rollout_pod) pods;
    int64_t quiet_for, timeout; /* Since staging_progress last reached a new height, and the most that that may be. */
};

enum rollout_health {
    HEALTH_UNDER_WAY,
    HEALTH_GOOD,
    HEALTH_HELD,      /* It waits for a person. */
    HEALTH_AS_BEFORE, /* It is unhealthy, and no worse than it was. */
    HEALTH_STALLED,
    /* The rest call for an undoing. */
    HEALTH_OOM_KILLED,
    HEALTH_CRASH_LOOP,
    HEALTH_UNSCHEDULABLE,
};
static inline bool health_is_failure(enum rollout_health health) { return health >= HEALTH_OOM_KILLED; }

struct rollout_verdict {
    enum rollout_health health;
    const char *pod, *container; /* Of a failure. */
};

/* A pod is Ready before it has done anything, unless it has a probe, so a rollout must stay well for this long. */
#define STAGING_SETTLE_TIME (5 * TIME_SECOND)
/* A node autoscaler takes up to this long to answer an unschedulable pod. */
#define STAGING_SCHEDULING_TIME (15 * TIME_SECOND)

/* A number that grows as the rollout advances. */
int64_t staging_progress(const struct rollout_facts *facts);
struct rollout_verdict staging_judge(const struct rollout_facts *facts);
