/* The collections that a world is made of, apart from pods and the provider's. */
#pragma once
#include "kube/cache.h"
#include "model/packing/world.h"

/* A world in the making. */
struct sighting {
    struct arena *arena;
    struct world *world;
    int64_t now;
    const char *priorities; /* the priority expander's text, or NULL */
};

struct subject {
    struct cache_source source;
    void (*see)(struct sighting *sighting, const void *record); /* adds it to the world, which borrows it */
    bool report_can_lack;
};

enum { SUBJECT_NODES, SUBJECT_COUNT = 16 };
extern const struct subject subjects[SUBJECT_COUNT];
