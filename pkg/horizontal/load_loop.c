#include "horizontal/load_loop.h"

#include <math.h>

#include "base/clock.h"
#include "base/metrics.h"
#include "horizontal/spec.h"

/* A source with a long interval is still read this often in a stable window. */
enum { LEAST_READINGS_PER_WINDOW = 4 };

static const struct metric ticks = {"load_ticks_total", "Decisions of load policies.", METRIC_COUNTER};
static const struct metric late_ticks = {"load_ticks_missed_total",
                                         "Ticks at which the previous reading of a known load had still not arrived.",
                                         METRIC_COUNTER,
                                         {"namespace"}};
static const struct metric failed_readings = {
    "load_readings_failed_total", "Readings of load that failed.", METRIC_COUNTER, {"reason"}};

struct reading_job {
    struct job job;
    struct load_reading reading;
    const struct scale_policy *policy; /* keeps the spec that is read */
    struct policy_state *state;
    size_t index; /* of the load */
    bool had_ready_pod;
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
    bool sets_count = state->result.mode == POLICY_MODE_LOAD;
    if (sets_count && !may_shrink && decision.replicas < seen.current) {
        /* A step down that has not been written yet goes no lower than this decision. */
        if (state->desired != REPLICAS_UNKNOWN) state->desired = MAX(state->desired, decision.replicas);
        return;
    }
    load->decision = decision;
    load->decided_at = now;
    if (!sets_count) return;
    state->desired = decision.replicas;
    state->desired_for = limit_name(decision.limit);
}

void load_loop_react(struct policy_state *state) {
    if (state->load) tick(state, clock_now(), false);
}

static size_t load_count(const struct policy_state *state) { return state->load->history.loads.len; }

static struct load_track *track_of(const struct policy_state *state, size_t index) {
    return &state->load->history.loads.items[index];
}

/* A load that is failing holds the count anyway, so a tick that has other news need not wait for it. */
static void tick_if_due(struct policy_state *state, int64_t now, bool has_news) {
    struct load_state *load = state->load;
    if (!load->tick_due) return;
    for (size_t i = 0; i < load_count(state); i++)
        if (load->readers[i].is_awaited && !(has_news && load->readers[i].failure.reason)) return;
    load->tick_due = false;
    metric_add(&ticks, 1);
    tick(state, now, true);
}

/* The waker's connections belong to the first load. Pods count the relayed ones, but cannot see the held ones. */
static void accept_reading(struct policy_state *state, size_t index, double reading, enum reading_extent extent,
                           int64_t now) {
    struct load_state *load = state->load;
    read_waker(state, now);
    if (index == 0) reading = fmax(reading, (double)load->wake.relayed) + (double)load->wake.held;
    load_track_accept(track_of(state, index), reading, extent, now);
    load->readers[index].read_at = clock_wall();
    if (extent != READING_PARTIAL) policy_problem_clear(&load->readers[index].failure);
}

static void report_failure(struct policy_state *state, size_t index, const char *reason, const char *message) {
    metric_add(&failed_readings, 1, reason);
    if (track_of(state, index)->gap_filler.failures == FALLBACK_FAILURES)
        events_post(state->engine->env->events, &kube_scale_policies, &state->policy->meta, EVENT_WARNING, reason,
                    "%s is unknown, so nothing shrinks: %s",
                    load_count(state) > 1 ? short_printf("load %zu", index + 1).text : "the load", message);
    policy_problem_set(&state->load->readers[index].failure, reason, message);
}

static void reject_reading(struct policy_state *state, size_t index, const char *reason, const char *message) {
    load_track_fail(track_of(state, index));
    report_failure(state, index, reason, message);
}

static void forget(const struct load_source *source, void *memory) {
    if (memory) source->forget(memory);
}

/* Whether the load that no pod is there to carry shows elsewhere: at the waker, or in another of the policy's loads. */
static bool sees_load_without_pods(const struct policy_state *state) {
    for (size_t i = 0; i < load_count(state); i++)
        if (!state->load->readers[i].source->reads_pods) return true;
    return state->load->wake.published;
}

static void read_without_pods(struct policy_state *state, size_t index, int64_t now) {
    const struct replica_counts *pods = &state->result.counts;
    struct load_state *load = state->load;
    struct load_reader *reader = &load->readers[index];
    forget(reader->source, reader->memory);
    reader->memory = NULL;
    read_waker(state, now);
    if (pods->replicas > 0 && pods->ready > 0)
        reject_reading(state, index, reader->source->failure, "no ready pod has an address and a port of that name");
    else if (track_of(state, index)->is_resource || sees_load_without_pods(state))
        accept_reading(state, index, 0, READING_WHOLE, now);
    else if (pods->replicas > 0 || !wakes(state) || *load->wake.problem)
        reject_reading(state, index, "NoReadyPod", "there is no ready pod to scrape");
}

static bool run_reading(struct job *base, struct error *err) {
    return load_source_read(&((struct reading_job *)base)->reading, err);
}

static void take_reading(struct policy_state *state, const struct reading_job *job, int64_t now) {
    const struct load_reading *reading = &job->reading;
    struct load_reader *reader = &state->load->readers[job->index];
    bool fell_short = !job->job.ok || reading->extent == READING_PARTIAL;
    reader->memory = reading->memory;
    reader->is_out = reader->is_awaited = false;
    reader->timed_out = fell_short && job->job.err.kind == ERROR_TIMEOUT;
    if (!job->job.ok || (fell_short && reading->needs_another)) {
        reject_reading(state, job->index, reading->failure, job->job.err.message);
    } else if (reading->found_no_pod) {
        /* A pod may have turned ready since. */
        bool is_outdated = !job->had_ready_pod && state->result.counts.ready > 0;
        if (!is_outdated) read_without_pods(state, job->index, now);
    } else if (!reading->needs_another) {
        accept_reading(state, job->index, reading->load, reading->extent, now);
        if (fell_short) report_failure(state, job->index, reading->failure, job->job.err.message);
    }
    tick_if_due(state, now, true);
}

static void finish_reading(struct job *base) {
    struct reading_job *job = (struct reading_job *)base;
    struct policy_state *state = job->state;
    state->readings--;
    if (!state->removed && state->load && job->epoch == state->load_epoch)
        take_reading(state, job, clock_now());
    else
        forget(load_source_of(job->reading.spec), job->reading.memory);
    snapshot_release(&job->reading.pods);
    record_release(job->reading.target);
    record_release(job->policy);
    policy_state_mark_due(state);
}

static void submit_reading(struct policy_state *state, size_t index, int64_t now) {
    struct horizontal *engine = state->engine;
    const struct reconcile_result *result = &state->result;
    struct load_reader *reader = &state->load->readers[index];
    const struct load_source *source = reader->source;
    struct error err;
    if (source->connect && !source->connect(&engine->clients, engine->settings, &err)) {
        reject_reading(state, index, source->failure, err.message);
        return;
    }
    struct reading_job *job = HEAP_NEW(struct reading_job);
    *job = (struct reading_job){
        .job = {.run = run_reading,
                .finish = finish_reading,
                .tenant = state->policy->meta.namespace,
                .is_suspect = reader->timed_out},
        .reading = {.spec = &state->reconciled->loads.items[index],
                    .clients = &engine->clients,
                    .timeout = engine->settings->load_timeout,
                    .target = record_retain(result->target),
                    .replicas = result->counts.replicas,
                    .pods = source->reads_pods ? snapshot_copy(&result->pods) : (struct snapshot){0},
                    .settled_before = clock_wall() - result->rules.stable_window,
                    .pod_left_at = state->load->pod_left_at,
                    .memory = reader->memory},
        .policy = record_retain(state->reconciled),
        .state = state,
        .index = index,
        .had_ready_pod = result->counts.ready > 0,
        .epoch = state->load_epoch};
    reader->memory = NULL;
    reader->is_out = true;
    reader->asked_at = now;
    state->readings++;
    workqueue_add(engine->workqueue, QUEUE_FIRST_SOURCE + load_source_index(job->reading.spec), &job->job);
}

static void start_reading(struct policy_state *state, size_t index, int64_t now) {
    const struct reconcile_result *result = &state->result;
    struct load_reader *reader = &state->load->readers[index];
    if (reader->source->reads_pods && (result->pods.len == 0 || result->counts.replicas == 0))
        read_without_pods(state, index, now);
    else
        submit_reading(state, index, now);
    reader->is_awaited = reader->is_awaited && reader->is_out;
}

/* Readings start at ticks, and between them too if the source's interval is shorter. */
static void start_readings(struct policy_state *state, int64_t now, bool ticks_now) {
    struct load_state *load = state->load;
    load->tick_due = load->tick_due || ticks_now;
    for (size_t i = 0; i < load_count(state); i++) {
        struct load_reader *reader = &load->readers[i];
        int64_t interval = MIN(reader->source->interval, load->history.rules.stable_window / LEAST_READINGS_PER_WINDOW);
        if (ticks_now && now >= reader->next_at) {
            reader->is_awaited = true;
            reader->next_at = now + interval - TICK_SECONDS * TIME_SECOND;
        }
        if (!reader->is_out && (reader->is_awaited || reader->source->interval < TICK_SECONDS * TIME_SECOND))
            start_reading(state, i, now);
    }
    tick_if_due(state, now, false);
}

/* A load that hung may wait long for its next turn, and the fallback count must not wait with it. */
static void count_waiting_as_failing(struct policy_state *state, int64_t now) {
    for (size_t i = 0; i < load_count(state); i++) {
        struct load_reader *reader = &state->load->readers[i];
        const struct gap_filler *readings = &track_of(state, i)->gap_filler;
        if (!reader->is_out || !readings->is_stale || readings->failures >= FALLBACK_FAILURES ||
            now - reader->asked_at <= state->engine->settings->load_timeout + TIME_SECOND)
            continue;
        reader->asked_at = now;
        reject_reading(state, i, reader->failure.reason, reader->failure.message);
    }
}

static bool awaits_known_load(const struct policy_state *state) {
    for (size_t i = 0; i < load_count(state); i++)
        if (state->load->readers[i].is_awaited && gap_filler_is_good(&track_of(state, i)->gap_filler)) return true;
    return false;
}

bool load_loop_beat(struct policy_state *state, int64_t now) {
    struct load_state *load = state->load;
    policy_state_schedule(state, now + 1);
    /* Half of the policies tick on odd seconds, which spreads the queries. */
    bool ticks_now = ((uint64_t)(now / TIME_SECOND) + str_hash(str_of(state->policy->meta.key))) % TICK_SECONDS == 0;
    bool late = ticks_now && load->tick_due;
    count_waiting_as_failing(state, now);
    if (late) {
        if (awaits_known_load(state)) metric_add(&late_ticks, 1, state->policy->meta.namespace);
        tick(state, now, false);
    }
    start_readings(state, now, ticks_now);
    return late || (ticks_now && !load->tick_due);
}

bool load_loop_is_settled(const struct policy_state *state) {
    for (size_t i = 0; state->load && i < load_count(state); i++) {
        const struct load_reader *reader = &state->load->readers[i];
        if (reader->is_awaited && !reader->read_at && !reader->failure.reason) return false;
    }
    return !state->load || state->load->decided_at;
}

void load_loop_end(struct policy_state *state) {
    struct load_state *load = state->load;
    if (!load) return;
    for (size_t i = 0; i < load_count(state); i++) {
        forget(load->readers[i].source, load->readers[i].memory);
        policy_problem_clear(&load->readers[i].failure);
    }
    load_decision_release(&load->history);
    snapshot_release(&load->pods);
    free(load->readers);
    free(load);
    state->load = NULL;
    state->load_epoch++;
}

static bool same_sources(const struct scale_policy *a, const struct scale_policy *b) {
    if (a == b) return true;
    struct arena arena = {0};
    bool same = a->loads.len == b->loads.len && text_equal(a->wake_service, b->wake_service);
    for (size_t i = 0; same && i < a->loads.len; i++) {
        const struct load_spec *ours = &a->loads.items[i], *theirs = &b->loads.items[i];
        const struct load_source *source = load_source_of(ours);
        same = source == load_source_of(theirs) &&
               text_equal(source->describe(&arena, ours), source->describe(&arena, theirs));
    }
    arena_release(&arena);
    return same;
}

static struct load_target target_of(const struct scale_policy *policy, const struct load_spec *spec) {
    if (text_empty(spec->goal)) return (struct load_target){.per_pod = spec->target};
    struct resource_goal goal = policy_resource_goal(policy, spec->resource);
    return (struct load_target){.per_pod = (double)(goal.percent ? goal.percent : goal.amount), .is_resource = true};
}

static void take_rules(struct policy_state *state, int64_t now) {
    const struct scale_policy *policy = state->reconciled;
    size_t count = policy->loads.len;
    struct load_target *targets = heap_alloc(sizeof *targets * count);
    for (size_t i = 0; i < count; i++) targets[i] = target_of(policy, &policy->loads.items[i]);
    bool is_new = !state->load;
    if (is_new) state->load = HEAP_NEW(struct load_state);
    struct load_state *load = state->load;
    struct load_observation seen = observe(state, now);
    if (is_new) {
        load->readers = heap_alloc(sizeof *load->readers * count);
        for (size_t i = 0; i < count; i++) load->readers[i].source = load_source_of(&policy->loads.items[i]);
        load_decision_init(&load->history, &state->result.rules, targets, count, &seen, now);
    } else {
        load_decision_set_rules(&load->history, &state->result.rules, targets, &seen, now);
    }
    free(targets);
}

static void follow_pods(struct load_state *load, const struct snapshot *pods) {
    SNAPSHOT_EACH (struct pod, pod, &load->pods)
        if (!snapshot_find(pods, pod->meta.namespace, pod->meta.name)) load->pod_left_at = clock_wall();
    snapshot_release(&load->pods);
    load->pods = snapshot_copy(pods);
}

void load_loop_follow(struct policy_state *state, const struct scale_policy *before) {
    const struct reconcile_result *result = &state->result;
    /* A policy with a wake service and no load keeps its route after a sleep too, until a pod is ready. */
    bool follows_load = result->in_force && (result->mode == POLICY_MODE_LOAD || result->rules.needs_route);
    if (state->load && state->engine->waker && *before->wake_service && !(follows_load && result->rules.needs_route))
        waker_forget(state->engine->waker, state->policy->meta.key);
    if (state->load && !(follows_load && same_sources(before, state->reconciled))) load_loop_end(state);
    if (!follows_load) return;

    int64_t now = clock_now();
    bool is_new = !state->load;
    take_rules(state, now);
    follow_pods(state->load, &result->pods);
    tick(state, now, false);
    if (!is_new) return;
    policy_state_schedule(state, now + 1);
    start_readings(state, now, true);
}
