/* The whole decision for one load policy: the collector, the decider, the guards against shrinking on bad evidence, and
 * the scaler table. The engine and the simulation both run it. Times are milliseconds on any clock that never goes
 * back. */
#pragma once
#include "model/replicas/gap_filler.h"
#include "model/replicas/zero_rules.h"

/* The fallback count applies from this many failed readings in a row. */
enum { FALLBACK_FAILURES = 3 };

struct governor {
    struct load_rules rules;
    struct collector collector;
    struct decider decider;
    enum activity activity;
    int64_t activity_since;
    int64_t last_current;
    int64_t starting_until; /* pods that a panic asked for are waited for until then */
    int64_t needed_until;   /* a connection keeps a pod until then, whatever the readings say */
};

struct observation {
    int64_t current, ready;
    bool connected;    /* the waker has a connection, or has had one since the last tick */
    int64_t route_age; /* as in struct scaler_facts */
    bool route_broken; /* the waker knows that it cannot publish the route */
};

struct decision {
    int64_t replicas;
    enum limit limit;
    struct answer answer;
    enum activity activity;
    int64_t zero_in;  /* as in struct scaler_outcome */
    bool wants_route; /* there is no ready pod, or soon will be none */
};

void governor_init(struct governor *governor, const struct load_rules *rules, const struct observation *seen,
                   int64_t now);
void governor_release(struct governor *governor);
/* Keeps the history, unless a window changes its length. */
void governor_set_rules(struct governor *governor, const struct load_rules *rules, const struct observation *seen,
                        int64_t now);
void governor_accept(struct governor *governor, double load, int64_t now);
static inline void governor_fail(struct governor *governor) { collector_fail(&governor->collector); }
/* Every two seconds, and at once when a connection arrives. */
struct decision governor_tick(struct governor *governor, const struct observation *seen, int64_t now);
