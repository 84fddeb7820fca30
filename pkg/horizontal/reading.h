/* One reading of a policy's load, as a job for a lane. */
#pragma once
#include "horizontal/lanes.h"
#include "horizontal/scraper.h"
#include "prometheus/client.h"

struct reading {
    struct job job;
    const struct policy *policy;
    int64_t deadline;
    struct prometheus *prometheus;

    struct scraper *scraper;
    struct endpoints endpoints;
    int64_t settled_before;

    double load;         /* NaN after a success that has no figure yet */
    const char *failure; /* a condition's reason, after a failure */
};

/* For job.run. A reading that succeeds is a number from 0 to MAX_LOAD. */
bool reading_query(struct job *job, struct error *err);
bool reading_scrape(struct job *job, struct error *err);
