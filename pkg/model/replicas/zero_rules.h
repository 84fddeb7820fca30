/* Knative's rules for reaching and leaving zero: from the KPA's answer to a replica count and the Active condition. */
#pragma once
#include "model/replicas/rules.h"

enum activity {
    ACTIVITY_UNSET,
    ACTIVITY_ACTIVATING, /* Active is Unknown: too few pods are ready */
    ACTIVITY_ACTIVE,
    ACTIVITY_IDLE,     /* Active is False: no traffic */
    ACTIVITY_TIMED_OUT /* Active is False: no pod became ready */
};

/* Knative waits this much longer than the progress deadline before it gives up on a first pod. */
#define ACTIVATION_SLACK (30 * TIME_SECOND)

struct zero_rules_facts {
    int64_t want;    /* or REPLICAS_UNKNOWN */
    int64_t current; /* or REPLICAS_UNKNOWN */
    int64_t ready;
    bool controlled; /* a scalable owner sets the target's replicas */
    enum activity activity;
    int64_t activity_age;
    int64_t route_age; /* how long the waker's route has been published; negative if it is not */
};

struct zero_rules_outcome {
    int64_t replicas; /* to write, if it differs from the current count */
    enum activity activity;
    enum replica_limit limit; /* LIMIT_NONE if the answer stands */
    int64_t zero_in;          /* how long until the last pod goes if no load comes; negative if it is not on its way */
};

struct zero_rules_outcome zero_rules_decide(const struct zero_rules_facts *facts, const struct load_rules *rules);

static inline bool activity_is_asleep(enum activity activity) {
    return activity == ACTIVITY_IDLE || activity == ACTIVITY_TIMED_OUT;
}
