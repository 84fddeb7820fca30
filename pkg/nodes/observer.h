/* Keeps the cluster in view, and turns it into a world for each pass. */
#pragma once
#include "kube/cache.h"
#include "nodes/provider.h"

struct observer_mode {
    bool watch;
    bool reporting; /* what is missing or forbidden becomes a gap, where a report can do without it */
};

struct observer;

/* The pods are struct pod, with POD_DETAIL_NODES. Their cache is borrowed. */
struct observer *observer_open(struct kube *kube, struct cache *pods, const struct settings *settings,
                               struct observer_mode mode, struct error *err);
void observer_close(struct observer *observer);
struct provider *observer_provider(const struct observer *observer);
struct cache *observer_nodes(const struct observer *observer);

/* Fills a zeroed world, which is valid until observer_look_away. Fails if any part of the view is out of date. */
bool observer_look(struct observer *observer, struct arena *arena, const struct settings *settings, int64_t now,
                   struct world *world, struct error *err);
void observer_look_away(struct observer *observer);
