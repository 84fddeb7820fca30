/* Which pods may be evicted to remove their node: Cluster Autoscaler's rules, and disruption budgets. */
#pragma once
#include "model/packing/cluster_snapshot.h"
#include "model/packing/selector_index.h"
#include "settings/settings.h"

/* How long past its deadline a terminating pod is still waited for. */
#define TERMINATION_HEADROOM (30 * TIME_SECOND)

enum drain_role {
    DRAIN_IGNORE, /* finished, static, or terminating for too long */
    DRAIN_DAEMON, /* goes with its node */
    DRAIN_WAIT,   /* terminating already */
    DRAIN_EVICT,
};
enum drain_role drain_role_of(struct known_pod pod, int64_t now);

struct drain_rules {
    struct arena *arena;
    const struct cluster_snapshot *snapshot;
    const struct settings *settings;
    int64_t now;
    struct selector_index budgets;
    item_list found;
};
struct drain_rules drain_rules_make(struct arena *arena, const struct cluster_snapshot *snapshot,
                                    const struct settings *settings, int64_t now);

/* For a pod to evict: why it must stay ("has no controller"), or NULL. */
const char *drain_blocking_reason(struct drain_rules *rules, struct known_pod pod);
/* Why its budget forbids the eviction at present, or NULL. */
const char *drain_budget_reason(struct drain_rules *rules, struct known_pod pod);
/* The name of a budget that selects it, or NULL. */
const char *drain_budget_name(struct drain_rules *rules, struct known_pod pod);
/* Counts its eviction against its budget, for the rest of the pass. */
void drain_spend_budget(struct drain_rules *rules, struct known_pod pod);
