/* The prices that the price expander goes by: from the settings' list or file, else from OpenCost, else assumed. */
#pragma once
#include "kube/client.h"
#include "model/packing/cluster_snapshot.h"

/* Zero has read nothing yet. */
struct node_prices {
    struct arena arena;
    struct price_list list;
    uint64_t source_id; /* of the settings that it was read under */
    int64_t expires;    /* a clock_now() value */
    struct error failure;
};

/* Gives the snapshot, which must have its nodes, prices that last until the next call. If they cannot be read, the last
 * ones stay and the snapshot gets a problem: pods still get nodes. */
void node_prices_apply(struct node_prices *prices, struct arena *arena, struct kube *kube,
                       const struct settings *settings, struct cluster_snapshot *snapshot);
void node_prices_release(struct node_prices *prices);
