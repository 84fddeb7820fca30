/* The whole of a plan, from facts alone: sizes, replicas and nodes in one priced answer. */
#pragma once
#include "model/savings/costs.h"
#include "model/savings/demand.h"
#include "model/savings/shapes.h"

struct estimate_request {
    const struct cluster_snapshot *snapshot; /* NULL if the nodes could not be read. */
    planned_workloads workloads;             /* Their results are filled in. */
    struct period period;
    const struct price_list *prices;
    const struct settings *settings;
    struct cost_key cost_key;
    double max_utilization;
    int64_t now;
};

struct group_estimate {
    const char *name;
    double hourly; /* The mean of its nodes, or NaN if any has no price. */
    int64_t nodes[STAGE_COUNT];
};

struct staying_pod {
    const struct layout_pod *placed;
    double cost; /* Of its own requests; NaN on a node without a price. */
};

enum saving_kind { CHANGE_RESIZE, CHANGE_REPLICAS, CHANGE_SLEEP };
struct worthy_change {
    enum saving_kind kind;
    const struct planned_workload *workload;
    double worth;
};

struct savings_estimate {
    planned_workloads workloads;
    struct period history; /* The time that the samples span; empty if there are none. */
    struct proof replay, replay_today, backtest;
    VEC(struct worthy_change) changes; /* Worth most first. */

    /* The rest is zero without nodes. */
    const struct fleet *fleet;
    bool has_prices;
    struct layout layouts[STAGE_COUNT]; /* At the busiest moment. */
    bool replicas_vary;
    size_t quietest_nodes; /* With the advice. */
    struct group_estimate *groups;
    struct cost_sheet costs;
    VEC(struct staying_pod) staying; /* The dearest first. */
    shape_advice_list shapes;
    text_list unpriced_types;
    size_t unpriced_nodes;
};

/* The estimate lives in the arena, and borrows from the request's facts. */
struct savings_estimate *savings_estimate(struct arena *arena, const struct estimate_request *request);
