/* The whole decision for one load policy: for each load a gap filler, a KPA and the guards against shrinking on bad
 * evidence; then the highest of their counts, and the rules for zero. The engine and the simulation both run it. Times
 * are milliseconds on any clock that never goes back. */
#pragma once
#include "model/replicas/gap_filler.h"
#include "model/replicas/zero_rules.h"

/* The fallback count applies from this many failed readings in a row. */
enum { FALLBACK_FAILURES = 3 };

/* How much of a load one pod can carry. */
struct load_target {
    double per_pod;
    /* The pods' own CPU or memory. Its target is meant in full, and since even an idle pod uses some, it never keeps
     * the last one. */
    bool is_resource;
};

struct load_track {
    struct load_rules rules; /* the policy's, with this load's target */
    bool is_resource;
    struct gap_filler gap_filler;
    struct kpa kpa;
    struct kpa_answer answer; /* of the last tick */
};

struct load_decision_state {
    struct load_rules rules;
    struct {
        struct load_track *items;
        size_t len;
    } loads;
    size_t deciding;
    enum activity activity;
    int64_t activity_since;
    int64_t last_current;
    int64_t starting_until; /* pods that a panic asked for are waited for until then */
    int64_t needed_until;   /* a connection keeps a pod until then, whatever the readings say */
};

struct load_observation {
    int64_t current, ready;
    bool connected;    /* the waker has a connection, or has had one since the last tick */
    int64_t route_age; /* as in struct zero_rules_facts */
    bool route_broken; /* the waker knows that it cannot publish the route */
    bool frozen;       /* the count may only grow */
};

struct load_decision {
    int64_t replicas;
    enum replica_limit limit;
    size_t load;              /* the one with the highest count, or an unknown one that holds the count */
    struct kpa_answer answer; /* that load's, but in panic if any load is */
    enum activity activity;
    int64_t zero_in;  /* as in struct zero_rules_outcome */
    bool wants_route; /* there is no ready pod, or soon will be none */
};

/* There is at least one load, and they keep their places for as long as the state lasts. */
void load_decision_init(struct load_decision_state *state, const struct load_rules *rules,
                        const struct load_target *targets, size_t count, const struct load_observation *seen,
                        int64_t now);
void load_decision_release(struct load_decision_state *state);
/* Keeps the history, unless a window changes its length. */
void load_decision_set_rules(struct load_decision_state *state, const struct load_rules *rules,
                             const struct load_target *targets, const struct load_observation *seen, int64_t now);
void load_track_accept(struct load_track *track, double load, enum reading_extent extent, int64_t now);
static inline void load_track_fail(struct load_track *track) { gap_filler_fail(&track->gap_filler); }
/* Every two seconds, and at once when a connection arrives. */
struct load_decision load_decision_tick(struct load_decision_state *state, const struct load_observation *seen,
                                        int64_t now);
