/* One workload in a plan: what is known of it, and what the plan finds. */
#pragma once
#include "model/savings/proof.h"
#include "objects/hpa.h"

struct planned_container {
    const struct container *today, *advised;
    const struct usage_log *log;   /* NULL without history. */
    bool is_held[RESOURCE_COUNT];  /* By an HPA, or because the template lacks the container. */
    struct proof replay, backtest; /* Results. */
};

/* What sets a workload's replicas. */
struct scaler {
    const char *kind, *name; /* Of the object to edit. */
    int64_t min, max;
    bool can_idle;         /* It is a load policy that may have a minimum of zero. */
    const struct hpa *hpa; /* NULL for a load policy, a fixed one, and any with schedules. */
    const float *demand;   /* For a load policy, the pods that its load asks for at each moment, NaN where unknown. */
};

enum scaler_verdict { SCALER_UNKNOWN, SCALER_MOVES, SCALER_AT_MIN, SCALER_AT_MAX };

struct scaler_finding {
    enum scaler_verdict verdict;
    double at_min, at_max; /* Shares of the time. */
    bool has_proposal;
    int64_t min, max;
    const char *container; /* Whose CPU request is to change, or NULL. */
    int64_t cpu;
    double worth;
};

struct planned_workload {
    const char *namespace, *kind, *name;
    const struct labels *labels;
    const struct vpa *vpa;            /* May be NULL. */
    struct containers today, advised; /* Of its pods, as admitted; they differ only if `is_resized`. */
    struct pod_extras extras;
    bool is_resized;
    VEC(struct planned_container) containers; /* Without init containers. */
    struct snapshot pods;
    const struct pod *template_pod; /* With POD_DETAIL_NODES, for when it has no pod now; may be NULL. */
    int64_t replicas;
    const struct scaler *scaler; /* May be NULL. */
    int64_t budget_floor;        /* The fewest replicas with which its budgets allow an eviction. */
    bool is_periodic;            /* A CronJob. */
    bool can_sleep;

    /* Results. Money is by the month, at the cluster's average price of a core and of a GiB. */
    uint16_t *replicas_at; /* For each moment, or NULL if they never change. */
    double mean_replicas;
    int64_t busiest_replicas;
    int64_t requests_today[RESOURCE_COUNT], requests_advised[RESOURCE_COUNT]; /* Of one pod. */
    double cost, resize_worth, sleep_worth;
    struct scaler_finding finding;
    bool is_idle;
};

/* By the month, for a millicore and for a byte. */
struct unit_prices {
    double of[RESOURCE_COUNT];
};
static inline double unit_prices_apply(const struct unit_prices *prices, const int64_t amounts[RESOURCE_COUNT]) {
    return prices->of[RESOURCE_CPU] * (double)amounts[RESOURCE_CPU] +
           prices->of[RESOURCE_MEMORY] * (double)amounts[RESOURCE_MEMORY];
}
