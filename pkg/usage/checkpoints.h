/* Usage from the histories that a recommender has stored for the workloads' VPAs. */
#pragma once
#include "usage/usage.h"

/* A container whose checkpoint has been read before is left as it is, so a list that broke off can be repeated. */
bool checkpoints_read_usage(struct usage_query *query, struct error *err);
