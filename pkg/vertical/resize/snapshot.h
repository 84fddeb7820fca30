/* The cluster as one pass of resizing sees it. The engine and `status` both use it. */
#pragma once
#include "engine/constraint_reader.h"
#include "engine/owners.h"
#include "engine/published_advice.h"
#include "model/sizing/resize_facts.h"

/* What lasts between passes. Set the first group, and the rest to zero. */
struct resize_reader {
    struct kube *kube;
    struct caches *caches;
    struct cache *pods; /* with resize details */
    struct workloads *workloads;
    const char *namespace;

    struct cache *vpas, *checkpoints, *policies;
    struct constraint_reader constraints;
};
void resize_reader_open(struct resize_reader *reader);
void resize_reader_close(struct resize_reader *reader);

/* What a pass keeps of the namespace that it is working on. */
struct resize_namespace {
    struct arena arena;
    struct map claimed; /* Pods, so that two VPAs never take turns with one. */
    struct map use;     /* By "pod/container". */
    bool has_use, has_reserved_surges;
};

/* Set the first group, and the rest to zero. */
struct resize_snapshot {
    struct resize_reader *reader;
    const struct settings *settings;
    int64_t now;
    const struct map *backoffs; /* of struct resize_backoff, by uid; may be NULL */
    bool has_recommender;       /* Ours runs in this process. */
    bool is_preview;            /* A dry run: it goes by our own advice, and through all rounds of the budget. */

    struct arena arena;
    struct snapshot vpas, pods, checkpoints, policies;
    struct published_advice *advice; /* NULL until our recommender has made a pass. */
    struct owners *owners;           /* NULL if there is nothing to do. */
    struct map acting;               /* By target, the in-place VPA that acts on it. */
    struct resize_namespace namespace;
};
bool resize_snapshot_take(struct resize_snapshot *snapshot, struct error *err);
void resize_snapshot_release(struct resize_snapshot *snapshot);
void resize_snapshot_leave_namespace(struct resize_snapshot *snapshot);

/* Of the in-place VPAs with the same target as this one, the oldest. NULL if there is none. */
const struct vpa *resize_snapshot_acting(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                         struct arena *arena);
/* Whether the VPA's advice comes from the recommender in this process. */
bool resize_snapshot_is_advised(const struct resize_snapshot *snapshot, const struct vpa *vpa);
/* What each of the pod's containers uses now. It asks the metrics API once for each namespace. */
const struct container_use *resize_snapshot_use(struct resize_snapshot *snapshot, const struct pod *pod,
                                                struct arena *arena);
