/* The sources of load, behind one table. Adding one takes a file here and a row in sources.c. */
#pragma once
#include "kube/client.h"
#include "model/replicas/gap_filler.h"
#include "objects/scale_policy.h"
#include "settings/settings.h"

/* Shared by all readings. */
struct load_clients {
    struct kube *kube;
    struct prometheus *prometheus;                                            /* opened on first use */
    _Atomic enum { NOCACHE_UNTRIED, NOCACHE_TAKEN, NOCACHE_REFUSED } nocache; /* see struct prometheus_query */
};

struct load_reading {
    const struct load_spec *spec;
    struct load_clients *clients;
    int64_t timeout; /* It runs from the start of the reading, so waiting for a worker fails nothing. */
    const struct workload *target;
    int64_t replicas;
    struct snapshot pods;   /* at least one, for a source that reads pods; ready, or ready before */
    int64_t settled_before; /* pods that started before this Unix time are preferred */
    int64_t pod_left_at;    /* the Unix time at which a pod last left its load to the others */
    void *memory;           /* what the source keeps from one reading to the next; NULL at first */

    double load;
    enum reading_extent extent; /* For READING_PARTIAL the reading succeeds, and its error says what is missing. */
    bool needs_another;         /* it worked, but there is no figure until the next reading */
    bool found_no_pod;          /* it worked, but no pod listens */
    const char *failure;        /* a condition's reason, after a failure */
};

/* Prometheus runs 20 queries at once by default, and one tenant's hung ones must leave it some. */
enum { SUSPECTS_AT_SHARED_SERVER = 16 };

struct load_source {
    const char *name;
    const char *failure;   /* the reason of a failure that has none of its own */
    const char *privilege; /* what only a trusted namespace may do with it, or NULL */
    bool reads_pods;
    int64_t interval;           /* between readings; one longer than a tick is cut to suit a short stable window */
    size_t suspects_per_tenant; /* readings at once of loads that timed out last time; 0 for no limit of its own */

    bool (*is_named)(const struct load_spec *spec);
    /* NULL where the policy's own checks suffice. */
    bool (*check)(const struct load_spec *spec, struct error *err);
    /* For `status`. Two specs with the same description read the same load. */
    const char *(*describe)(struct arena *arena, const struct load_spec *spec);
    /* Opens the client that it needs, without waiting. May be NULL. */
    bool (*connect)(struct load_clients *clients, const struct settings *settings, struct error *err);
    /* Blocks for the timeout at most. */
    bool (*read)(struct load_reading *reading, struct error *err);
    /* Frees a memory. NULL for a source that keeps none. */
    void (*forget)(void *memory);
};
extern const struct load_source load_source_resource, load_source_scrape, load_source_query;

enum { LOAD_SOURCE_COUNT = 3 };
extern const struct load_source *const load_sources[LOAD_SOURCE_COUNT];

/* The row of the first source that the spec names, or the last row if it names none. */
size_t load_source_index(const struct load_spec *spec);
static inline const struct load_source *load_source_of(const struct load_spec *spec) {
    return load_sources[load_source_index(spec)];
}
/* Fails with ERROR_INVALID unless the spec names exactly one source, and names it well. */
bool load_source_check(const struct load_spec *spec, struct error *err);
/* A figure that it gives is a number from 0 to MAX_LOAD. */
bool load_source_read(struct load_reading *reading, struct error *err);
void load_clients_close(struct load_clients *clients);
