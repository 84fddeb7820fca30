/* A load policy's readings and ticks. */
#include <math.h>

#include "base/clock.h"
#include "base/metrics.h"
#include "horizontal/reading.h"
#include "horizontal/tracker.h"

static const struct metric ticks = {"load_ticks_total", "Decisions of load policies.", METRIC_COUNTER};
static const struct metric late_ticks = {"load_ticks_missed_total",
                                         "Ticks at which the previous reading had still not arrived.", METRIC_COUNTER};
static const struct metric failed_readings = {
    "load_readings_failed_total", "Readings of load that failed.", METRIC_COUNTER, {"reason"}};

struct reading_job {
    struct reading reading;
    struct tracker *tracker;
    uint64_t epoch;
};

static bool wakes(const struct tracker *tracker) { return tracker->engine->waker && tracker->review.rules.needs_route; }

static void read_waker(struct tracker *tracker, int64_t now) {
    struct load_state *load = tracker->load;
    if (!wakes(tracker)) return;
    waker_read(tracker->engine->waker, tracker->policy->meta.key, &load->wake);
    if (!load->wake.published)
        load->route_since = 0;
    else if (!load->route_since)
        load->route_since = now;
}

static struct observation observe(const struct tracker *tracker, int64_t now) {
    const struct load_state *load = tracker->load;
    const struct wake_state *wake = &load->wake;
    return (struct observation){.current = tracker->review.readiness.replicas,
                                .ready = tracker->review.readiness.ready,
                                .connected = wake->held || wake->relayed || wake->accepted > load->accepted_seen,
                                .route_age = load->route_since ? now - load->route_since : -1,
                                .route_broken = *wake->problem && !wake->published};
}

static void tick(struct tracker *tracker, int64_t now, bool may_shrink) {
    struct load_state *load = tracker->load;
    read_waker(tracker, now);
    struct observation seen = observe(tracker, now);
    struct decision decision = governor_tick(&load->governor, &seen, now);
    load->accepted_seen = load->wake.accepted;
    if (wakes(tracker))
        waker_wish(tracker->engine->waker,
                   &(struct wake_wish){&tracker->reviewed->meta, tracker->reviewed->wake_service,
                                       tracker->review.target, decision.wants_route});
    if (!may_shrink && decision.replicas < seen.current) {
        /* It still tempers a step down that has not been written yet. */
        if (tracker->desired != REPLICAS_UNKNOWN) tracker->desired = MAX(tracker->desired, decision.replicas);
        return;
    }
    load->decision = decision;
    load->decided_at = now;
    tracker->desired = decision.replicas;
    tracker->desired_for = limit_name(decision.limit);
}

void load_react(struct tracker *tracker) {
    if (tracker->load) tick(tracker, clock_now(), false);
}

static void tick_if_due(struct tracker *tracker, int64_t now) {
    if (!tracker->load->tick_due) return;
    tracker->load->tick_due = false;
    metric_add(&ticks, 1);
    tick(tracker, now, true);
}

/* Pods count the relayed connections themselves, but cannot see the held ones. */
static void accept_reading(struct tracker *tracker, double reading, int64_t now) {
    struct load_state *load = tracker->load;
    read_waker(tracker, now);
    governor_accept(&load->governor, fmax(reading, (double)load->wake.relayed) + (double)load->wake.held, now);
    load->read_at = clock_wall();
    problem_clear(&load->failure);
}

static void reject_reading(struct tracker *tracker, const char *reason, const char *message) {
    struct load_state *load = tracker->load;
    governor_fail(&load->governor);
    metric_add(&failed_readings, 1, reason);
    if (load->governor.collector.failures == FALLBACK_FAILURES)
        events_post(tracker->engine->env->events, &kube_scale_policies, &tracker->policy->meta, EVENT_WARNING, reason,
                    "the load is unknown, so nothing shrinks: %s", message);
    problem_set(&load->failure, reason, message);
}

static void drop_scraper(struct scraper *scraper) {
    if (scraper) scraper_release(scraper);
    free(scraper);
}

static void finish_reading(struct job *base) {
    struct reading_job *job = (struct reading_job *)base;
    struct tracker *tracker = job->tracker;
    tracker->reading = false;
    if (!tracker->removed && tracker->load && job->epoch == tracker->load_epoch) {
        int64_t now = clock_now();
        tracker->load->scraper = job->reading.scraper;
        if (!base->ok)
            reject_reading(tracker, job->reading.failure, base->err.message);
        else if (!isnan(job->reading.load))
            accept_reading(tracker, job->reading.load, now);
        tick_if_due(tracker, now);
    } else {
        drop_scraper(job->reading.scraper);
    }
    free(job->reading.endpoints.items);
    record_release(job->reading.policy);
    tracker_advance(tracker);
}

static void submit_reading(struct tracker *tracker, enum lane lane, struct reading reading, int64_t now) {
    struct reading_job *job = HEAP_NEW(struct reading_job);
    *job = (struct reading_job){reading, tracker, tracker->load_epoch};
    job->reading.job.finish = finish_reading;
    job->reading.policy = record_retain(tracker->reviewed);
    job->reading.deadline = now + tracker->engine->settings->load_timeout;
    tracker->reading = true;
    lanes_submit(tracker->engine->lanes, lane, &job->reading.job);
}

static void start_query(struct tracker *tracker, int64_t now) {
    struct horizontal *engine = tracker->engine;
    struct error err;
    if (!engine->prometheus) {
        const struct prometheus_options options = prometheus_options_of(engine->settings);
        engine->prometheus = prometheus_open(&options, engine->env->kube, &err);
    }
    if (engine->prometheus)
        submit_reading(tracker, LANE_QUERY,
                       (struct reading){.job.run = reading_query, .prometheus = engine->prometheus}, now);
    else
        reject_reading(tracker, "QueryFailed", err.message);
}

/* With no pod to ask, all the load there is waits at the waker, if the Service leads there. */
static void read_without_pods(struct tracker *tracker, int64_t now) {
    const struct readiness *pods = &tracker->review.readiness;
    drop_scraper(tracker->load->scraper);
    tracker->load->scraper = NULL;
    read_waker(tracker, now);
    if (pods->replicas > 0 && pods->ready > 0)
        reject_reading(tracker, "ScrapeFailed", "no ready pod has an address and a port of that name");
    else if (tracker->load->wake.published)
        accept_reading(tracker, 0, now);
    else if (pods->replicas > 0 || !wakes(tracker) || *tracker->load->wake.problem)
        reject_reading(tracker, "NoReadyPod", "there is no ready pod to scrape");
}

static void start_scrape(struct tracker *tracker, int64_t now) {
    const struct endpoints *endpoints = &tracker->review.endpoints;
    if (endpoints->len == 0 || tracker->review.readiness.replicas == 0) {
        read_without_pods(tracker, now);
        return;
    }
    struct load_state *load = tracker->load;
    size_t size = sizeof(struct endpoint) * endpoints->len;
    const struct reading reading = {.job.run = reading_scrape,
                                    .scraper = load->scraper ? load->scraper : HEAP_NEW(struct scraper),
                                    .endpoints = {memcpy(heap_alloc(size), endpoints->items, size), endpoints->len},
                                    .settled_before = clock_wall() - load->governor.rules.stable_window};
    load->scraper = NULL;
    submit_reading(tracker, LANE_SCRAPE, reading, now);
}

static void start_reading(struct tracker *tracker, int64_t now) {
    if (policy_scrapes(tracker->reviewed))
        start_scrape(tracker, now);
    else if (tracker->load->tick_due)
        start_query(tracker, now);
    if (!tracker->reading) tick_if_due(tracker, now);
}

bool load_beat(struct tracker *tracker, int64_t now) {
    struct load_state *load = tracker->load;
    tracker_schedule(tracker, now + 1);
    /* Half of the policies tick on odd seconds, which spreads the queries. */
    bool ticks_now = ((uint64_t)(now / TIME_SECOND) + str_hash(str_of(tracker->policy->meta.key))) % TICK_SECONDS == 0;
    bool late = ticks_now && load->tick_due && tracker->reading && load->governor.collector.has_reading;
    if (late) {
        metric_add(&late_ticks, 1);
        tick(tracker, now, false);
    }
    load->tick_due = load->tick_due || ticks_now;
    if (!tracker->reading) start_reading(tracker, now);
    return late || (ticks_now && !load->tick_due);
}

void load_end(struct tracker *tracker) {
    struct load_state *load = tracker->load;
    if (!load) return;
    governor_release(&load->governor);
    drop_scraper(load->scraper);
    problem_clear(&load->failure);
    free(load);
    tracker->load = NULL;
    tracker->load_epoch++;
}

static bool same_sources(const struct policy *a, const struct policy *b) {
    return text_equal(a->query, b->query) && text_equal(a->wake_service, b->wake_service) &&
           text_equal(a->scrape.port, b->scrape.port) && text_equal(a->scrape.path, b->scrape.path) &&
           text_equal(a->scrape.metric, b->scrape.metric) && a->scrape.rate == b->scrape.rate;
}

void load_follow_review(struct tracker *tracker, const struct policy *before) {
    const struct review *review = &tracker->review;
    bool governs = review->in_force && review->mode == MODE_LOAD;
    if (tracker->load && tracker->engine->waker && *before->wake_service && !(governs && review->rules.needs_route))
        waker_forget(tracker->engine->waker, tracker->policy->meta.key);
    if (tracker->load && !(governs && same_sources(before, tracker->reviewed))) load_end(tracker);
    if (!governs) return;

    int64_t now = clock_now();
    bool is_new = !tracker->load;
    if (is_new) tracker->load = HEAP_NEW(struct load_state);
    struct observation seen = observe(tracker, now);
    (is_new ? governor_init : governor_set_rules)(&tracker->load->governor, &review->rules, &seen, now);
    tick(tracker, now, false);
    if (!is_new) return;
    tracker->load->tick_due = true;
    tracker_schedule(tracker, now + 1);
    if (!tracker->reading) start_reading(tracker, now);
}
