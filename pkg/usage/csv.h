/* Usage from a usage.csv. */
#pragma once
#include "usage/usage.h"

struct usage_file {
    const char *path;
    const char *namespace; /* For rows that name none. */
    /* Sets *found to the workload that a row names, or to NULL if it is not wanted. The kind may be "". */
    bool (*find)(void *context, const char *namespace, const char *kind, const char *name,
                 struct workload_usage **found, struct error *err);
    void *context;
};

bool csv_read_usage(struct usage_query *query, struct error *err);
