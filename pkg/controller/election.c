#include "controller/election.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/once.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "controller/candidate.h"
#include "kube/cache.h"
#include "kube/namespace.h"
#include "kube/update.h"
#include "json/writer.h"

#define RELEASE_GRANT TIME_SECOND
#define CLOSED_FENCE 1

static const struct metric is_leader = {
    .name = "leader", .help = "1 while this replica holds the Lease.", .type = METRIC_GAUGE};

struct election {
    struct kube *kube;
    const struct settings *settings;
    const char *identity, *namespace, *name;
    struct task *task, *owner;
    _Atomic int64_t term;

    /* For the election's own task. */
    struct cache *cache;
    struct lease_candidate candidate;
    int64_t terms_served;
    struct once logged, standing_by;
};

/* The resourceVersion makes it fail if another replica has written since we looked. */
static const char *lease_body(const struct election *election, struct arena *arena, const struct lease *lease,
                              const char *holder) {
    int64_t now = clock_wall();
    bool continues = lease && (!*holder || text_equal(lease->holder, holder));
    return json_format(arena,
                       "{'metadata':{'name':%s,'resourceVersion':%s},'spec':{'holderIdentity':%s,"
                       "'leaseDurationSeconds':%ld,'acquireTime':%s,'renewTime':%s,'leaseTransitions':%ld}}",
                       election->name, lease ? lease->meta.version : "", holder,
                       (election->settings->lease_duration + TIME_SECOND - 1) / TIME_SECOND,
                       timestamp_micro_text(continues ? lease->acquired : now).text, timestamp_micro_text(now).text,
                       lease ? lease->transitions + !continues : 0);
}

static bool write_lease(struct election *election, const struct lease *lease, const char *holder, struct error *err) {
    struct arena arena = {0};
    const char *path = kube_path(&arena, &kube_leases, election->namespace, election->name, NULL);
    struct kube_request request = {.method = "PATCH",
                                   .path = path,
                                   .body = lease_body(election, &arena, lease, holder),
                                   .content_type = KUBE_MERGE_PATCH,
                                   .timeout = election->settings->lease_renew_deadline / 2,
                                   .urgent = true,
                                   .unfenced = true};
    const struct json *reply;
    if (lease) {
        reply = kube_call(election->kube, &arena, &request, err);
    } else {
        request.method = "POST";
        request.path = kube_path(&arena, &kube_leases, election->namespace, NULL, NULL);
        request.content_type = NULL;
        reply = kube_create_with_namespace(election->kube, &arena, election->namespace, &request, err);
    }
    if (reply) cache_note_write(election->cache, reply);
    arena_release(&arena);
    return reply != NULL;
}

/* For when a write has shown that our watch is behind. */
static bool read_lease(void *context, struct error *err) {
    struct election *election = context;
    struct arena arena = {0};
    struct kube_request request = {.path = kube_path(&arena, &kube_leases, election->namespace, election->name, NULL),
                                   .timeout = election->settings->lease_renew_deadline / 2,
                                   .urgent = true};
    const struct json *reply = kube_call(election->kube, &arena, &request, err);
    if (reply) cache_note_write(election->cache, reply);
    arena_release(&arena);
    return reply != NULL;
}

static void set_leading(struct election *election, bool leading) {
    election->candidate.leading = leading;
    election->term = leading ? ++election->terms_served : 0;
    metric_set(&is_leader, leading);
    task_wake(election->owner);
}

static void claim_or_renew(struct election *election, const struct lease *lease) {
    /* The fence counts from before the request, as others count from after it. */
    int64_t began = clock_now();
    struct error err = {0};
    election->candidate.renew_at = began + election->settings->lease_retry_period;
    if (write_lease(election, lease, election->identity, &err)) {
        once_clear(&election->logged);
        kube_fence_writes(election->kube, began + election->settings->lease_renew_deadline);
        if (election->candidate.leading) return;
        log_info("became the leader");
        set_leading(election, true);
    } else if (err.kind == ERROR_CONFLICT || err.kind == ERROR_EXISTS) {
        read_lease(election, &err);
    } else if (err.kind != ERROR_STOPPED) {
        once_warn(&election->logged, "cannot %s the Lease %s/%s: %s", election->candidate.leading ? "renew" : "take",
                  election->namespace, election->name, err.message);
    }
}

/* Returns when to look again. */
static int64_t reconcile_lease(struct election *election) {
    struct error err;
    int64_t until = 0;
    if (!election->candidate.leading && !cache_ready(election->cache, &err)) {
        if (err.kind != ERROR_STOPPED) once_warn(&election->logged, "cannot follow the Lease: %s", err.message);
        return TIME_NEVER;
    }
    const struct lease *lease = cache_get(election->cache, election->namespace, election->name);
    enum lease_action action = candidate_decide(&election->candidate, lease, election->identity, clock_now(), &until);
    if (action == LEASE_STEP_DOWN) {
        kube_fence_writes(election->kube, CLOSED_FENCE);
        log_warning("lost the Lease to %s", text_or(lease->holder, "another replica"));
        set_leading(election, false);
    } else if (action != LEASE_WAIT) {
        claim_or_renew(election, lease);
    } else if (!election->candidate.leading && lease && once_is_news(&election->standing_by, lease->holder)) {
        log_info("standing by: %s is the leader", lease->holder);
    }
    record_release(lease);
    return action == LEASE_WAIT ? until : 0;
}

static bool give_up_lease(void *context, struct error *err) {
    struct election *election = context;
    const struct lease *lease = cache_get(election->cache, election->namespace, election->name);
    bool ours = lease && text_equal(lease->holder, election->identity);
    bool released = ours && write_lease(election, lease, "", err);
    if (released) log_info("released the Lease");
    record_release(lease);
    return released || !ours;
}

static void release(struct election *election) {
    kube_fence_writes(election->kube, CLOSED_FENCE);
    task_grant_until(clock_now() + RELEASE_GRANT);
    /* A renewal that the stop cut short may have landed, and then the first attempt conflicts. */
    kube_update(&(struct kube_update){.read = read_lease, .write = give_up_lease, .context = election},
                &(struct error){0});
}

static void run_election(void *context) {
    struct election *election = context;
    struct buf selector = {0};
    buf_printf(&selector, "metadata.name=%s", election->name);
    struct cache_source source = {
        .query = {.resource = &kube_leases, .namespace = election->namespace, .field_selector = buf_text(&selector)},
        .record_size = sizeof(struct lease),
        .decode = lease_decode};
    election->cache = cache_open(election->kube, &source, true);
    buf_release(&selector);
    cache_subscribe(election->cache, cache_wake_task, task_current());
    while (task_idle(reconcile_lease(election))) continue;
    release(election);
    cache_close(election->cache);
}

struct election *election_start(struct kube *kube, const struct controller_home *home, const char *identity,
                                const struct settings *settings) {
    struct election *election = HEAP_NEW(struct election);
    *election = (struct election){.kube = kube,
                                  .settings = settings_retain(settings),
                                  .identity = identity,
                                  .namespace = text_or(settings->lease_namespace, home->namespace),
                                  .name = text_or(settings->lease_name, home->name),
                                  .owner = task_current()};
    kube_fence_writes(kube, CLOSED_FENCE);
    metric_set(&is_leader, 0);
    election->task = task_start("election", run_election, election);
    return election;
}

int64_t election_term(const struct election *election) { return election->term; }

void election_finish(struct election *election) {
    if (!election) return;
    task_finish(election->task);
    settings_release(election->settings);
    free(election);
}

bool election_check_vacant(struct kube *kube, const struct controller_home *home, const struct settings *settings,
                           struct error *err) {
    struct arena arena = {0};
    const char *path = kube_path(&arena, &kube_leases, text_or(settings->lease_namespace, home->namespace),
                                 text_or(settings->lease_name, home->name), NULL);
    struct lease lease = {0};
    lease_decode(&arena, kube_get(kube, &arena, path, &(struct error){0}), &lease, NULL);
    bool vacant =
        !*lease.holder || clock_wall() >= lease.renewed + lease.duration ||
        error_set(
            err, ERROR_CONFLICT,
            "the controller %s is running and leads; use --dry-run to look, or --leader-elect without --once to stand by",
            lease.holder);
    arena_release(&arena);
    return vacant;
}
