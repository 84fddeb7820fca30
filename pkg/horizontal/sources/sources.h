/* The sources of load, behind one table. Adding one takes a file here and a row in sources.c. */
#pragma once
#include "kube/client.h"
#include "net/socket.h"
#include "objects/scale_policy.h"
#include "settings/settings.h"

struct scrape_endpoint {
    struct address address;
    int64_t started; /* the pod's start, which tells it from an earlier pod with the same address */
};
/* On the heap. */
struct scrape_endpoints {
    struct scrape_endpoint *items;
    size_t len;
};

/* Shared by all readings, and opened on first use. */
struct load_clients {
    struct prometheus *prometheus;
};

struct load_reading {
    const struct load_spec *spec;
    struct load_clients clients;
    int64_t deadline;
    struct scrape_endpoints endpoints; /* at least one, for a source that reads pods */
    int64_t settled_before;            /* pods that started before this Unix time are preferred */
    void *memory;                      /* what the source keeps from one reading to the next; NULL at first */

    double load;
    bool needs_another;  /* it worked, but there is no figure until the next reading */
    const char *failure; /* a condition's reason, after a failure */
};

struct load_source {
    const char *name;
    const char *failure;   /* the reason of a failure that has none of its own */
    const char *privilege; /* what only a trusted namespace may do with it, or NULL */
    bool reads_pods;       /* every second, at spec->scrape.port; any other source is read once a tick */

    bool (*is_named)(const struct load_spec *spec);
    bool (*check)(const struct load_spec *spec, struct error *err);
    /* For `status`. Two specs with the same description read the same load. */
    const char *(*describe)(struct arena *arena, const struct load_spec *spec);
    /* Opens the client that it needs, without waiting. May be NULL. */
    bool (*connect)(struct load_clients *clients, const struct settings *settings, struct kube *kube,
                    struct error *err);
    /* Blocks until the deadline at most. */
    bool (*read)(struct load_reading *reading, struct error *err);
    /* Frees a memory. NULL for a source that keeps none. */
    void (*forget)(void *memory);
};
extern const struct load_source load_source_scrape, load_source_query;

enum { LOAD_SOURCE_COUNT = 2 };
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
