/* All that is known of a workload's usage. Every source feeds it, and every strategy reads it. */
#pragma once
#include "base/map.h"
#include "model/sizing/aggregate.h"
#include "model/sizing/forecast.h"
#include "model/sizing/timeline.h"

/* The time that samples span, and their number. A sample counts once for each minute that it stands for. */
struct usage_extent {
    int64_t first, last, samples;
};
static inline int64_t extent_length(const struct usage_extent *extent) { return extent->last - extent->first; }
void extent_add(struct usage_extent *extent, struct usage_extent more);
/* Whether they are too few to shrink on. Nothing is, if `enough` is 0. */
bool extent_is_thin(const struct usage_extent *extent, int64_t enough);

/* Days are cut into stretches of this length. */
#define PLATEAU_TIME (2 * TIME_HOUR)

/* The most that any pod used on one day, which is counted from 1970 in UTC. */
struct daily_peak {
    int32_t day, cpu;
    int64_t memory;
    int32_t cpu_plateau; /* The most that a pod used throughout a stretch. */
};

/* What the recommender knows of a container's checkpoint. Times are on the monotonic clock. */
struct checkpoint_state {
    char *name; /* NULL until it has been read or written. */
    int64_t saved_at, due_at;
    int64_t saved_peak; /* Of memory. */
    bool annotated, listed;
};

#define BUSY_PERCENTILE 0.95

/* One container, over all the workload's pods. */
struct container_history {
    struct container_history *next; /* In order of name. */
    struct aggregate aggregate;
    struct usage_extent extents[RESOURCE_COUNT];
    struct daily_peak *peaks; /* Oldest first. */
    /* OOM kills, oldest first, each with the memory that the container had. One that is followed by a worse one is of
     * no more use, so their levels fall. */
    struct sample *kills;
    uint32_t peak_count, kill_count;
    int64_t kills_counted_until;      /* Pods' statuses tell nothing new of kills up to this time. */
    int64_t busiest_cpu;              /* The largest BUSY_PERCENTILE among the pods whose series came whole. */
    int64_t finest_busy_cpu;          /* The same from SERIES_BUSY_CPU, or 0. */
    int64_t bursts[RESOURCE_COUNT];   /* The most that was seen between samples. It never expires. */
    int64_t throttled_at, climbed_at; /* When CPU was last throttled, and when a pod's memory last climbed; or 0. */
    struct timeline *timeline;        /* Only if someone has set it. */
    struct forecast *forecast;        /* Likewise. */
    struct map pods;                  /* By name, the struct sample_cursor of each pod that may get more samples. */
    bool has_loose_samples; /* Some CPU samples came singly or from a checkpoint, so busiest_cpu lacks them. */
    bool is_glimpsed; /* Its source saw no run twice, so the memory samples may all be from before the work began. */
    bool present;     /* It is in the template or in a live pod. */
    bool is_sidecar;
    bool unsaved, has_new_kill;
    int64_t created_at, fed_at; /* On the monotonic clock; fed_at is 0 until this process takes a live sample. */
    struct checkpoint_state checkpoint;
    char name[];
};

/* It starts zeroed. */
struct workload_history {
    struct container_history *containers;
};
#define HISTORY_EACH(container, history)                                                                               \
    for (struct container_history * (container) = (history)->containers; (container); (container) = (container)->next)

/* NULL if there is none of that name. */
struct container_history *history_find(const struct workload_history *history, const char *name);
/* Finds or creates. */
struct container_history *history_container(struct workload_history *history, const char *name,
                                            const struct settings *settings);
void history_mark_present(struct workload_history *history, const struct containers *containers,
                          const struct settings *settings);
/* Moves all of `from` into `into`. */
void history_absorb(struct workload_history *into, struct workload_history *from, const struct settings *settings);
void history_drop(struct workload_history *history, struct container_history *container);
void history_release(struct workload_history *history);

/* Finds or creates. */
struct sample_cursor *history_cursor(struct container_history *container, const char *pod);
/* Forgets the cursors of the pods for which `is_gone` says so, or of all if it is NULL. */
void history_forget_pods(struct container_history *container, bool (*is_gone)(const char *pod, const void *context),
                         const void *context);

/* Takes the samples that are newer than the cursor. Returns whether there were any. */
bool history_add(struct container_history *container, struct sample_cursor *cursor, const struct series *series,
                 const struct settings *settings, const struct container_policy *policy);
/* Frees the one that it had. NULL is none. */
void history_set_forecast(struct container_history *container, struct forecast *forecast);
void history_add_peak(struct container_history *container, enum resource resource, struct sample peak);
void history_add_plateau(struct container_history *container, struct sample cpu);
/* Returns whether the kill is news. */
bool history_add_kill(struct container_history *container, struct sample kill);
/* Keeps history-length, or the memory aggregation intervals if they are longer. Only days with samples count toward it,
 * so a weekly job keeps several runs. */
void history_trim(struct container_history *container, const struct settings *settings,
                  const struct container_policy *policy);

/* The most that any pod used; 0 if nothing is known. */
int64_t history_peak(const struct container_history *container, enum resource resource);
/* One CPU sample in a hundred is over this. */
int64_t history_cpu_ceiling(const struct container_history *container);
/* The most CPU that was used for at least `length` in all, however far those samples have faded; 0 if none is known. It
 * errs low: a level may have to last twice as long. */
int64_t history_sustained_cpu(const struct container_history *container, int64_t length);
/* The kill at the highest level since that time; zeroed if there was none. */
struct sample history_worst_kill(const struct container_history *container, int64_t since);
/* The time of the latest kill, or 0. */
int64_t history_last_kill(const struct container_history *container);
/* That of CPU, or of memory where there are no CPU samples. */
const struct usage_extent *history_extent(const struct container_history *container);
/* An OOM kill is a sample too. */
bool history_has_samples(const struct container_history *container);
