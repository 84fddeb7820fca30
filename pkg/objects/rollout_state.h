/* How a workload replaces its pods when its template changes, and how far it has come. */
#pragma once
#include "kube/record.h"

enum rollout_mode {
    ROLLOUT_GRADUAL,
    ROLLOUT_RECREATE,
    /* The rest replace no pod by themselves. */
    ROLLOUT_PAUSED,
    ROLLOUT_ON_DELETE,
    ROLLOUT_NEXT_RUN,
};

struct rollout_state {
    struct record meta;
    enum rollout_mode mode;
    bool is_daemon_set, is_stateful_set;
    bool is_custom;        /* Its status has no counts that we know, so its pods must tell. */
    bool awaits_promotion; /* An Argo Rollout has paused at one of its steps. */
    int64_t observed;      /* The generation that its controller has seen, or 0. */
    int64_t desired;       /* -1 for a custom kind that does not say. */
    int64_t due;           /* Those of the desired pods that no partition holds back. */
    int64_t max_down;      /* The most that a gradual rollout takes away at once. */
    int64_t present, updated, available;
};

/* A record_decoder. Its context is the kind's struct kube_resource. */
bool rollout_state_decode(struct arena *arena, const struct json *object, void *record, void *context);
