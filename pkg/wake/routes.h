/* What the waker's own files share. The engine's task requests routes; the waker's task makes the API agree with them.
 */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/once.h"
#include "wake/relay.h"
#include "wake/slice.h"
#include "wake/waker.h"

#define FIRST_RETRY (TIME_SECOND / 4)
#define LONGEST_RETRY (8 * TIME_SECOND)

struct route_spec {
    const struct record *policy; /* NULL once forgotten */
    const struct workload *target;
    char *service;
    bool route, bypasses_network_policy;
    uint64_t revision;
};

/* The last answer of the sleep guards, and the labels that it was for. */
struct route_guards {
    uint64_t checked, labels_of; /* hashes of what the answer and the labels depend on */
    int64_t check_at;
    char *problem;
    struct arena arena;
    label_sets labels;
};

/* One policy. Only the waker's task frees it, once it is forgotten and its proxy is idle. */
struct wake_route {
    char *key;

    /* Under the waker's lock. */
    struct route_spec spec;
    struct wake_proxy *proxy; /* set once, by the waker's task */
    bool sleeping, published, report_due;
    char problem[sizeof((struct wake_state *)0)->problem];

    /* For the waker's task alone. */
    struct route_spec followed;  /* the copy that this pass works from */
    bool families[FAMILY_COUNT]; /* in which the Service can lead to us */
    bool must_write;             /* we deleted a slice, which the cache may still show */
    uint64_t selection_checked;  /* a hash of what the answer depends on */
    char *selection_problem;
    struct route_guards guards;
    int64_t retry_at, ready_check_at, report_at;
    int failures, ready_checks;
    int64_t reported[REFUSAL_COUNT];
};

struct waker {
    const struct engine_env *env;
    atomic_bool sweep_asked;
    _Atomic uint64_t guard_changes; /* counts the changes that can alter a guard's answer for any route */
    enum engine_stop stopped_for;

    waker_callback *callback;
    void *context;

    pthread_mutex_t lock;
    struct task *task; /* the waker's own; once it is stopped, the engine's, which waits for connections to end */
    bool stopped;
    const struct settings *settings;
    struct map routes;
    struct relay *relay; /* set once, by the waker's task */

    /* For the waker's task alone, and the engine's once that has ended. They start with the first request. */
    struct cache *services, *slices, *ingresses;
    struct policy_caches network_policies;
    bool listed, guards_listed, plugins_listed, swept;
    struct short_text addresses[FAMILY_COUNT]; /* ours; "" if we have none */
    bool addresses_known;
    struct port_history *ports;
    int failures;
    struct once warning;
};

/* One pass of the waker's task. */
struct sync_pass {
    struct waker *waker;
    const struct settings *settings;
    struct arena arena;
    struct map routes; /* those that it follows */
    struct snapshot slices;
    struct port_set ports_in_use;
    bool may_sweep;
    uint64_t guard_changes;
    int64_t now, next;
};
static inline void sync_again_at(struct sync_pass *pass, int64_t time) { pass->next = MIN(pass->next, time); }

/* routes.c */
void waker_configure_relay(struct waker *waker); /* with the lock held */
void route_spec_copy(struct route_spec *to, const struct route_spec *from);
void route_free(struct wake_route *route);
/* Tells the engine, unless it has changed its request meanwhile. */
void route_announce(struct waker *waker, struct wake_route *route, bool published, const char *problem);
/* sync.c: the body of the waker's task. */
void waker_run(void *context);
/* publish.c: checks the route's Service, and writes the slices that it wants. */
void route_publish(struct sync_pass *pass, struct wake_route *route);
void sync_use_port(struct sync_pass *pass, int port);
/* route_guards.c: fails with ERROR_INVALID if one pod must stay, and with another kind if that is unknown. */
bool route_check_guards(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                        struct error *err);
/* withdraw.c: deletes the slices that no route needs. */
bool withdraw_slices(struct sync_pass *pass, struct error *err);
bool waker_leads_here(const struct waker *waker, const struct slice *slice);
