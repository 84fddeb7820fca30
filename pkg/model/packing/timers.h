/* What planning carries from one pass to the next: timers and back-off. It is keyed by name, so that it survives any
 * change of settings. Times are Unix milliseconds, and 0 means never. Start it zeroed. */
#pragma once
#include "base/map.h"
#include "base/quantity.h"
#include "kube/scale_guard.h"
#include "settings/settings.h"

struct group_backoff {
    int64_t until, length, failed;
};
void group_backoff_fail(struct group_backoff *backoff, const struct settings *settings, int64_t now);

struct group_timers {
    struct group_backoff backoff;
    int64_t newest_failure; /* when the latest machine that has been counted as a failure was created */
    int64_t short_since;    /* since when the group has had fewer machines than its size */
    /* What a real node could allocate, while the provider described its capacity as `described`. */
    int64_t described[RESOURCE_COUNT], allocatable[RESOURCE_COUNT];
    bool is_resized;    /* whether we have ever written its size */
    int64_t known_size; /* as we last wrote or saw it since then */
    struct scale_guard guard;
    bool seen;
    char id[];
};

struct named_timer {
    int64_t since;
    bool seen;
    char name[];
};

/* See refusals.h. */
enum refusal_timer {
    REFUSAL_FITS,   /* by a pod's uid: since when it has seemed to fit */
    REFUSAL_FUTILE, /* by a pod's uid: when a new node proved to be of no help */
    REFUSAL_TRIAL,  /* by a kind of pod: when a node was last bought for it */
    REFUSAL_TIMER_COUNT
};

struct node_timers {
    struct map groups;
    struct map unneeded, refusals[REFUSAL_TIMER_COUNT]; /* of struct named_timer */
    int64_t last_add, last_removal, last_failure;
};

/* These create the entry if need be, and keep it through the next sweep. */
struct group_timers *timers_of_group(struct node_timers *timers, const char *id);
struct named_timer *timers_keep(struct map *named, const char *name, int64_t now);
/* Drops the timers that began before this time, and keeps the others through the next sweep. */
void timers_keep_since(struct map *named, int64_t time);
void timers_note_trial(struct node_timers *timers, const char *kind, int64_t now);
/* Forgets the groups and nodes that were not asked for since the last sweep. */
void timers_sweep(struct node_timers *timers);
/* Moves every time, after the clock has been stepped by this much. */
void timers_shift(struct node_timers *timers, int64_t step);
/* For when nodes could not be watched: none is known to have stayed unneeded, and no pod to have kept fitting. */
void timers_forget_unneeded(struct node_timers *timers);
void timers_release(struct node_timers *timers);
