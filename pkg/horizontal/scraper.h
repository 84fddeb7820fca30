/* Reads the load of a target from a sample of its ready pods. One thread at a time may use a scraper. */
#pragma once
#include "horizontal/policy.h"
#include "model/replicas/sampling.h"
#include "net/socket.h"

struct endpoint {
    struct address address;
    int64_t started; /* the pod's, which tells it from an earlier one with the same address */
};
/* On the heap. */
struct endpoints {
    struct endpoint *items;
    size_t len;
};

/* A pod of the last round. */
struct scraped_pod {
    struct endpoint endpoint;
    int fd; /* a kept connection, or -1 */
    double value, read_at;
};

/* Zero is a scraper that has read nothing. A counter's sample takes in one more pod each round. */
struct scraper {
    struct scraped_pod pods[MAX_SAMPLE + 1];
    size_t len;
};

struct scrape_request {
    const struct scrape_spec *spec;
    struct endpoints endpoints; /* at least one */
    int64_t settled_before;     /* pods that started before this Unix time are preferred */
    int64_t deadline;
};

/* The mean of the sample times the number of pods. A pod that fails is replaced by another; it fails if too few answer.
 * A counter gives NaN until a pod has been read twice. */
bool scraper_read(struct scraper *scraper, const struct scrape_request *request, double *load, struct error *err);
void scraper_release(struct scraper *scraper);
