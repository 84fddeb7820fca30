/* Keeps a log for each container of a report while its usage is read. */
#pragma once
#include "base/id_map.h"
#include "model/savings/usage_log.h"
#include "usage/usage.h"

/* Set the query, and the rest to zero. */
struct usage_logs {
    struct usage_query *query;
    struct period period; /* Of the last source that had one. */

    struct id_map by_container, wishes;
    VEC(struct source_log *) all;
};

/* Makes the query report to the logs. */
void usage_logs_attach(struct usage_logs *logs);
/* Before the read: also keep how many of the workload's pods ran at each moment, and the sums of their usage. */
void usage_logs_follow_replicas(struct usage_logs *logs, const struct workload_usage *usage,
                                const bool totals[RESOURCE_COUNT]);
/* NULL unless the source that the workload's advice rests on gave history for the container. */
const struct usage_log *usage_logs_find(const struct usage_logs *logs, const struct workload_usage *usage,
                                        const char *container);
void usage_logs_release(struct usage_logs *logs);
