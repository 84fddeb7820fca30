/* The engine's memory of one policy. Only the engine's task touches it; whatever blocks goes to a lane as a job that
 * carries its own inputs, and at most one job of each kind is out for a policy. */
#pragma once
#include "base/map.h"
#include "horizontal/lanes.h"
#include "horizontal/review.h"
#include "horizontal/roster.h"
#include "model/replicas/load_decision.h"
#include "prometheus/client.h"
#include "wake/waker.h"

#define HORIZONTAL "horizontal"
#define RETRY_DELAY (2 * TIME_SECOND)

/* What all trackers share. */
struct horizontal {
    const struct engine_env *env;
    const struct settings *settings;
    struct reviewer reviewer;
    struct lanes *lanes;
    struct waker *waker;           /* NULL in a single pass and in a dry run */
    struct prometheus *prometheus; /* opened for the first query */
    struct map trackers;           /* by the policy's key */
    struct error list_failure;     /* why the policies cannot be trusted; ERROR_NONE if they can */
    struct roster roster;
    struct arena scratch;
    int64_t next_beat;
    bool stopping;
};

/* Exists while a load policy is in force. */
struct load_state {
    struct governor governor;
    struct decision decision; /* of the last tick */
    int64_t decided_at;       /* 0 before the first */
    bool tick_due;            /* it waits for the reading that is out */
    int64_t read_at;          /* Unix time of the last good reading, or 0 */
    struct problem failure;   /* of the last reading */
    struct scraper *scraper;  /* NULL while a job has it */

    struct wake_state wake;
    int64_t accepted_seen;
    int64_t route_since; /* 0 while the route is not published */
};

struct tracker {
    struct horizontal *engine;
    char *key;
    const struct policy *policy;   /* the latest */
    const struct policy *reviewed; /* as the last complete review saw it; NULL before the first */
    struct review review;          /* its replicas follow our own writes */
    struct problem problem;        /* why the latest review was incomplete */
    bool dirty;                    /* something changed since that review began */
    int64_t review_at;             /* when to repeat it anyway */

    struct load_state *load;
    uint64_t load_epoch; /* tells a reading for an earlier source from one for the present */

    int64_t desired; /* or REPLICAS_UNKNOWN */
    const char *desired_for;
    int64_t announced; /* in a dry run, the last count that we would have written */
    uint64_t write_epoch;
    int64_t write_at; /* not before then, after a failure */
    struct problem write_failure;
    struct scale_guard guard;
    struct restores restores; /* the guard's, for the status */
    struct replica_changes changes;

    int64_t status_written, status_at;
    uint64_t status_complaint, ready_complaint;

    bool reviewing, reading, scaling, reporting;
    bool removed; /* it is freed when its last job is back */
};

/* Whether the last complete review was of the policy's present spec. */
static inline bool tracker_is_current(const struct tracker *tracker) {
    return tracker->reviewed && tracker->reviewed->meta.generation == tracker->policy->meta.generation;
}

/* tracker.c */
struct tracker *tracker_open(struct horizontal *engine, const struct policy *policy);
/* Takes in a newer record of the same policy. */
void tracker_update(struct tracker *tracker, const struct policy *policy);
void tracker_invalidate(struct tracker *tracker);
/* Each whole second, while any tracker asks for it. */
void tracker_beat(struct tracker *tracker, int64_t now);
/* Starts whatever is due. It frees a removed tracker that has no job out, so call it last. */
void tracker_advance(struct tracker *tracker);
/* Unless the engine is stopping, this brings a sleeping target up. */
void tracker_remove(struct tracker *tracker);
/* Asks for a beat at or soon after that time. */
void tracker_schedule(const struct tracker *tracker, int64_t at);
/* Whether the target is at zero by our doing, or may be about to be. */
bool tracker_may_be_asleep(const struct tracker *tracker);

/* tracker_load.c */
/* Starts, adjusts or ends the load state after a review. `before` is the policy that the previous one saw. */
void load_follow_review(struct tracker *tracker, const struct policy *before);
void load_end(struct tracker *tracker);
/* Starts the readings that are due. Returns whether it has decided anything, which most often waits for them. */
bool load_beat(struct tracker *tracker, int64_t now);
/* A tick between the regular ones, which may raise the count but never lowers it. */
void load_react(struct tracker *tracker);

/* tracker_scale.c */
/* Takes up the count of restores that the policy's status holds. */
void scaling_inherit_restores(struct tracker *tracker);
void scaling_advance(struct tracker *tracker, int64_t now);
bool scaling_is_contested(const struct tracker *tracker, int64_t now);
/* Brings the target up if it is at zero, in a job that outlives the tracker. */
void scaling_release_target(const struct tracker *tracker);

/* tracker_status.c */
void status_advance(struct tracker *tracker, int64_t now);
