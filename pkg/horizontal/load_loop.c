#include "horizontal/load_loop.h"

#include <math.h>

#include "base/clock.h"
#include "base/metrics.h"

static const struct metric ticks = {"load_ticks_total", "Decisions of load policies.", METRIC_COUNTER};
static const struct metric late_ticks = {"load_ticks_missed_total",
                                         "Ticks at which the previous reading had still not arrived.", METRIC_COUNTER};
static const struct metric failed_readings = {
    "load_readings_failed_total", "Readings of load that failed.", METRIC_COUNTER, {"reason"}};

struct reading_job {
    struct job job;
    struct load_reading reading;
    const struct scale_policy *policy; /* keeps the spec that is read */
    struct policy_state *state;
    uint64_t epoch;
};

static bool wakes(const struct policy_state *state) { return state->engine->waker && state->result.rules.needs_route; }

static void read_waker(struct policy_state *state, int64_t now) {
    struct load_state *load = state->load;
    if (!wakes(state)) return;
    waker_read(state->engine->waker, state->policy->meta.key, &load->wake);
    if (!load->wake.published)
        load->route_since = 0;
    else if (!load->route_since)
        load->route_since = now;
}

static struct load_observation observe(const struct policy_state *state, int64_t now) {
    const struct load_state *load = state->load;
    const struct wake_state *wake = &load->wake;
    return (struct load_observation){.current = state->result.counts.replicas,
                                     .ready = state->result.counts.ready,
                                     .connected = wake->held || wake->relayed || wake->half_closed ||
                                                  wake->accepted > load->accepted_seen,
                                     .route_age = load->route_since ? now - load->route_since : -1,
                                     .route_broken = *wake->problem && !wake->published,
                                     .frozen = state->engine->frozen};
}

static void tick(struct policy_state *state, int64_t now, bool may_shrink) {
    struct load_state *load = state->load;
    read_waker(state, now);
    struct load_observation seen = observe(state, now);
    struct load_decision decision = load_decision_tick(&load->history, &seen, now);
    load->accepted_seen = load->wake.accepted;
    if (wakes(state))
        waker_request(state->engine->waker, &(struct route_request){.policy = &state->reconciled->meta,
                                                                    .service = state->reconciled->wake_service,
                                                                    .target = state->result.target,
                                                                    .route = decision.wants_route});
    if (!may_shrink && decision.replicas < seen.current) {
        /* A step down that has not been written yet goes no lower than this decision. */
        if (state->desired != REPLICAS_UNKNOWN) state->desired = MAX(state->desired, decision.replicas);
        return;
    }
    load->decision = decision;
    load->decided_at = now;
    state->desired = decision.replicas;
    state->desired_for = limit_name(decision.limit);
}

void load_loop_react(struct policy_state *state) {
    if (state->load) tick(state, clock_now(), false);
}

static void tick_if_due(struct policy_state *state, int64_t now) {
    if (!state->load->tick_due) return;
    state->load->tick_due = false;
    metric_add(&ticks, 1);
    tick(state, now, true);
}

/* Pods count the relayed connections themselves, but cannot see the held ones. */
static void accept_reading(struct policy_state *state, double reading, int64_t now) {
    struct load_state *load = state->load;
    read_waker(state, now);
    load_decision_accept(&load->history, fmax(reading, (double)load->wake.relayed) + (double)load->wake.held, now);
    load->read_at = clock_wall();
    policy_problem_clear(&load->failure);
}

static void reject_reading(struct policy_state *state, const char *reason, const char *message) {
    struct load_state *load = state->load;
    load_decision_fail(&load->history);
    metric_add(&failed_readings, 1, reason);
    if (load->history.gap_filler.failures == FALLBACK_FAILURES)
        events_post(state->engine->env->events, &kube_scale_policies, &state->policy->meta, EVENT_WARNING, reason,
                    "the load is unknown, so nothing shrinks: %s", message);
    policy_problem_set(&load->failure, reason, message);
}

static void forget(const struct load_source *source, void *memory) {
    if (memory) source->forget(memory);
}

static bool run_reading(struct job *base, struct error *err) {
    return load_source_read(&((struct reading_job *)base)->reading, err);
}

static void finish_reading(struct job *base) {
    struct reading_job *job = (struct reading_job *)base;
    struct policy_state *state = job->state;
    state->reading = false;
    if (!state->removed && state->load && job->epoch == state->load_epoch) {
        int64_t now = clock_now();
        state->load->memory = job->reading.memory;
        if (!base->ok)
            reject_reading(state, job->reading.failure, base->err.message);
        else if (!job->reading.needs_another)
            accept_reading(state, job->reading.load, now);
        tick_if_due(state, now);
    } else {
        forget(load_source_of(job->reading.spec), job->reading.memory);
    }
    free(job->reading.endpoints.items);
    record_release(job->policy);
    policy_state_mark_due(state);
}

static void submit_reading(struct policy_state *state, int64_t now) {
    struct horizontal *engine = state->engine;
    struct load_state *load = state->load;
    struct error err;
    if (load->source->connect && !load->source->connect(&engine->clients, engine->settings, engine->env->kube, &err)) {
        reject_reading(state, load->source->failure, err.message);
        return;
    }
    struct scrape_endpoints endpoints = state->result.endpoints;
    size_t size = sizeof *endpoints.items * endpoints.len;
    if (size) endpoints.items = memcpy(heap_alloc(size), endpoints.items, size);
    struct reading_job *job = HEAP_NEW(struct reading_job);
    *job = (struct reading_job){.job = {.run = run_reading, .finish = finish_reading},
                                .reading = {.spec = &state->reconciled->load,
                                            .clients = engine->clients,
                                            .deadline = now + engine->settings->load_timeout,
                                            .endpoints = endpoints,
                                            .settled_before = clock_wall() - load->history.rules.stable_window,
                                            .memory = load->memory},
                                .policy = record_retain(state->reconciled),
                                .state = state,
                                .epoch = state->load_epoch};
    load->memory = NULL;
    state->reading = true;
    workqueue_add(engine->workqueue, QUEUE_FIRST_SOURCE + load_source_index(job->reading.spec), &job->job);
}

/* With no pod to ask, all the load there is waits at the waker, if the Service leads there. */
static void read_without_pods(struct policy_state *state, int64_t now) {
    const struct replica_counts *pods = &state->result.counts;
    struct load_state *load = state->load;
    forget(load->source, load->memory);
    load->memory = NULL;
    read_waker(state, now);
    if (pods->replicas > 0 && pods->ready > 0)
        reject_reading(state, load->source->failure, "no ready pod has an address and a port of that name");
    else if (load->wake.published)
        accept_reading(state, 0, now);
    else if (pods->replicas > 0 || !wakes(state) || *load->wake.problem)
        reject_reading(state, "NoReadyPod", "there is no ready pod to scrape");
}

static void start_reading(struct policy_state *state, int64_t now) {
    bool reads_pods = state->load->source->reads_pods;
    if (reads_pods && (state->result.endpoints.len == 0 || state->result.counts.replicas == 0))
        read_without_pods(state, now);
    else if (reads_pods || state->load->tick_due)
        submit_reading(state, now);
    if (!state->reading) tick_if_due(state, now);
}

bool load_loop_beat(struct policy_state *state, int64_t now) {
    struct load_state *load = state->load;
    policy_state_schedule(state, now + 1);
    /* Half of the policies tick on odd seconds, which spreads the queries. */
    bool ticks_now = ((uint64_t)(now / TIME_SECOND) + str_hash(str_of(state->policy->meta.key))) % TICK_SECONDS == 0;
    bool late = ticks_now && load->tick_due && state->reading && load->history.gap_filler.has_reading;
    if (late) {
        metric_add(&late_ticks, 1);
        tick(state, now, false);
    }
    load->tick_due = load->tick_due || ticks_now;
    if (!state->reading) start_reading(state, now);
    return late || (ticks_now && !load->tick_due);
}

void load_loop_end(struct policy_state *state) {
    struct load_state *load = state->load;
    if (!load) return;
    load_decision_release(&load->history);
    forget(load->source, load->memory);
    policy_problem_clear(&load->failure);
    free(load);
    state->load = NULL;
    state->load_epoch++;
}

static bool same_sources(const struct scale_policy *a, const struct scale_policy *b) {
    struct arena arena = {0};
    const struct load_source *source = load_source_of(&a->load);
    bool same = a == b || (source == load_source_of(&b->load) && text_equal(a->wake_service, b->wake_service) &&
                           text_equal(source->describe(&arena, &a->load), source->describe(&arena, &b->load)));
    arena_release(&arena);
    return same;
}

void load_loop_follow(struct policy_state *state, const struct scale_policy *before) {
    const struct reconcile_result *result = &state->result;
    bool follows_load = result->in_force && result->mode == POLICY_MODE_LOAD;
    if (state->load && state->engine->waker && *before->wake_service && !(follows_load && result->rules.needs_route))
        waker_forget(state->engine->waker, state->policy->meta.key);
    if (state->load && !(follows_load && same_sources(before, state->reconciled))) load_loop_end(state);
    if (!follows_load) return;

    int64_t now = clock_now();
    bool is_new = !state->load;
    if (is_new) state->load = HEAP_NEW(struct load_state);
    state->load->source = load_source_of(&state->reconciled->load);
    struct load_observation seen = observe(state, now);
    (is_new ? load_decision_init : load_decision_set_rules)(&state->load->history, &result->rules, &seen, now);
    tick(state, now, false);
    if (!is_new) return;
    state->load->tick_due = true;
    policy_state_schedule(state, now + 1);
    if (!state->reading) start_reading(state, now);
}
