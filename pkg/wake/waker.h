/* The waker takes a sleeping workload's connections, holds them, and relays them once a pod is ready. This is all that
 * the horizontal engine knows of it. The engine decides and writes replicas and statuses; the waker owns the listeners,
 * the EndpointSlices and the connections.
 *
 * Every waker_ function is called on the engine's task, and none but waker_stop and waker_finish may
 * wait for the network. A policy is known by its key, "namespace/name". */
#pragma once
#include "engine/engine.h"

struct waker;

/* Called from any thread, with no lock held that the functions below need, when a connection arrives for the policy and
 * when its `published` or `problem` changes. The engine then reads the state and scales up at once. It is cheap. */
typedef void waker_callback(void *context, const char *policy_key);

/* Called once the policies are first listed, even if none wakes, so it must cost nothing until it is needed. Never
 * called for a single pass or a dry run. */
struct waker *waker_start(const struct engine_env *env, const struct settings *settings, waker_callback *callback,
                          void *context);
void waker_configure(struct waker *waker, const struct settings *settings);

/* Borrowed for the call; record_retain the records to keep them. */
struct route_request {
    const struct record *policy; /* of a struct scale_policy */
    const char *service;         /* in the policy's namespace */
    const struct workload *target;
    bool route; /* the Service should lead to us: no pod is ready, or the last one is about to go */
};
/* Called at every tick of a policy that has a wake service, so an unchanged request must cost next to nothing. */
void waker_request(struct waker *waker, const struct route_request *request);
/* The policy is deleted, paused or no longer wakes. The engine brings its workload up; open connections carry on. */
void waker_forget(struct waker *waker, const char *policy_key);
/* Called once, when every policy of the first list has made its request: any other slice of ours is left over. */
void waker_sweep(struct waker *waker);

struct wake_state {
    bool published;          /* our slices are in the API and lead to this process */
    int64_t held, relayed;   /* connections open now, of clients that are still there */
    int64_t half_closed;     /* relayed ones whose client sends no more: no load, but it may await an answer */
    int64_t accepted;        /* ever; a change shows a connection that came and went between two ticks */
    int64_t refused;         /* ever: closed for a bound on their number or their wait */
    int64_t last_cold_start; /* milliseconds from the first held connection to a ready pod; 0 if there was none */
    /* Why the route cannot work, with the next step; "" if nothing is known to be wrong. It is reported even while no
     * route is wanted. While it is set and nothing is published, the engine keeps one pod up. */
    char problem[512];
};
/* Zero for a policy that has made no request. */
void waker_read(struct waker *waker, const char *policy_key, struct wake_state *state);

/* As in struct engine. For ENGINE_DISABLED the engine has brought sleeping workloads up already. waker_finish lets open
 * relays end, and frees the waker; callbacks may come until it returns. */
void waker_stop(struct waker *waker, enum engine_stop why);
void waker_finish(struct waker *waker);

/* For `install --remove`, since no controller may be running to do it: deletes every policy's slices, and brings up the
 * workloads that sleep behind them. One failure does not stop the rest. */
bool wake_remove_routes(struct kube *kube, const char *namespace, struct error *err);
