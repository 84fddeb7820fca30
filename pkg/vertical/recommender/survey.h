/* What one pass knows: each VPA that we serve, with its workload, pods and history. */
#pragma once
#include "engine/engine.h"
#include "objects/vpa.h"
#include "vertical/recommender/ledger.h"
#include "vertical/recommender/timeline.h"

struct served_vpa {
    const struct vpa *vpa;
    struct vpa_history *history;
    const struct workload *workload; /* NULL unless the target is usable */
    const char *unsupported;         /* why it is not; NULL with no workload means that we could not find out */
    struct snapshot pods;            /* that match, pending ones too */
};

struct survey {
    const struct engine_env *env;
    const struct settings *settings;
    int64_t now, wall_time;
    struct timeline timeline;
    struct arena arena;
    struct snapshot vpas, pods;
    VEC(struct served_vpa) served; /* in the order of the VPAs' keys */
    size_t pod_count;
    struct error failure; /* the first thing that went wrong; a pass goes on with what it can still do */
};

/* Takes both snapshots, resolves each target, and notes in the ledger which containers are present. */
void survey_take(struct survey *survey, struct cache *vpas, struct ledger *ledger);
void survey_release(struct survey *survey);
void survey_note_failure(struct survey *survey, const struct error *err);

/* NULL if we do not serve that VPA. */
struct served_vpa *survey_find(const struct survey *survey, const char *namespace, const char *name);
/* The narrowest namespace that holds every served VPA that passes the test: NULL for the whole cluster. Returns false
 * if none passes. */
bool survey_scope(const struct survey *survey, bool (*test)(const struct served_vpa *), const char **namespace);
struct container_history *served_container(const struct survey *survey, const struct served_vpa *served,
                                           const char *name);
struct memory_rules served_memory_rules(const struct survey *survey, const struct served_vpa *served,
                                        const char *container);
/* Drops expired containers, and what is remembered of pods that are gone. */
void survey_tidy(const struct survey *survey);

/* Calls `write` for each index on several threads, and notes the first failure. It gives up early if the server is
 * out of reach or overloaded, or the deadline passes. */
typedef bool survey_writer(void *context, size_t index, struct arena *arena, struct error *err);
void survey_write_all(struct survey *survey, size_t count, int64_t deadline, survey_writer *write, void *context);
