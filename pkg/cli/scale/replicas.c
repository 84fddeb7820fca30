/* `scale --replicas` and `scale --wake`: setting a count at once. */
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "cli/progress.h"
#include "cli/scale/session.h"
#include "engine/caches.h"
#include "wake/wake_up.h"

static void warn_of_policy(struct scale_session *session, const struct scale_target *target,
                           const struct scale_policy *policy, int64_t replicas) {
    struct arena *arena = &session->call->arena;
    bool never_varies = policy_mode(policy) == POLICY_MODE_FIXED && !policy->schedules.len;
    if (policy->paused || (never_varies && policy->max == replicas)) return;
    log_warning("ScalePolicy %s (%s) will undo this; to keep the count, run: %s", policy->meta.name,
                policy_text(arena, policy),
                replicas ? arena_printf(arena, "%s --pause", scale_advice(session, target))
                         : scale_advice_to_stop(session, target));
}

/* Without the policies there is no telling which slices are wanted. */
static void withdraw_dead_routes(struct scale_session *session, const struct scale_target *target) {
    struct error ignored;
    if (!cache_ready(session->reconciler.policies, &ignored)) return;
    const struct scale_policy *policy = scale_find_policy(session, target);
    scale_withdraw_routes(session, target, policy, true);
    record_release(policy);
}

/* Whoever may scale need not be allowed to list these, so a failed list says nothing. */
static void warn_of_autoscalers(struct scale_session *session, const struct scale_target *target, int64_t replicas) {
    struct arena *arena = &session->call->arena;
    scale_enter_namespace(session, target->namespace);
    const struct scale_policy *policy = scale_find_policy(session, target);
    const struct hpa *hpa = scale_find_hpa(session, target, policy);
    const char *name = target_short_name(arena, target->resource->kind, target->name);
    if (hpa && replicas == 0 && !(policy && policy->schedules.len))
        log_warning("HPA %s does nothing while %s is at zero; to bring it back, run: %s --wake", hpa->meta.name, name,
                    scale_advice(session, target));
    else if (hpa && !(policy && hpa_is_owned_by(hpa, policy)))
        log_warning("HPA %s scales %s and will undo this; change its bounds instead", hpa->meta.name, name);
    else if (policy)
        warn_of_policy(session, target, policy, replicas);
    record_release(policy);
    record_release(hpa);
}

static bool explain_missing(const struct scale_target *target, struct error *err) {
    if (err->kind != ERROR_NOT_FOUND) return false;
    return error_set(err, ERROR_NOT_FOUND, "not found in namespace %s; check the name, or give its namespace with -n",
                     target->namespace);
}

/* A dry run on the client writes nothing, but still finds what would fail. */
static bool write_or_check(struct scale_session *session, const struct scale_target *target,
                           const struct scale_change *change, struct error *err) {
    if (session->call->dry_run != DRY_RUN_CLIENT) return scale_write(session->kube, target, change, err);
    struct scale scale;
    return scale_read(session->kube, &session->call->arena, target, &scale, err) &&
           scale_check_from(&scale, change, err);
}

bool scale_set_replicas(struct scale_session *session, const struct scale_target *target, struct error *err) {
    const struct scale_options *options = session->options;
    bool conditional = invocation_has(session->call, "current-replicas");
    const struct scale_change change = {.from = conditional ? options->current_replicas : SCALE_FROM_ANY,
                                        .to = options->replicas};
    if (!write_or_check(session, target, &change, err)) return explain_missing(target, err);
    scale_report(session, target->resource, target->name, short_printf("scaled to %ld", change.to).text);
    warn_of_autoscalers(session, target, change.to);
    if (change.to > 0) withdraw_dead_routes(session, target);
    *VEC_PUSH(&session->call->arena, &session->scaled) = *target;
    return true;
}

static bool sleeps_now(const struct scale_session *session, const struct scale_policy *policy) {
    struct timetable timetable;
    policy_timetable(policy, session->call->settings, &timetable, &(struct error){0});
    return !policy->paused && timetable_bounds(&timetable, clock_wall()).sleeps;
}

bool scale_wake(struct scale_session *session, const struct scale_target *target, struct error *err) {
    const struct wake_up request = {.namespace = target->namespace,
                                    .target = wake_up_target(target->resource, target->name)};
    bool woken = session->call->dry_run == DRY_RUN_CLIENT
                     ? write_or_check(session, target, &(struct scale_change){.from = 0, .to = 1}, err)
                     : wake_up(session->kube, &request, err) == WAKE_UP_DONE;
    if (!woken && err->kind != ERROR_CONFLICT) return explain_missing(target, err);
    scale_report(session, target->resource, target->name, woken ? "woken" : "is awake already");
    *VEC_PUSH(&session->call->arena, &session->scaled) = *target;
    scale_enter_namespace(session, target->namespace);
    const struct scale_policy *policy = scale_find_policy(session, target);
    if (policy && woken && sleeps_now(session, policy))
        log_warning("a maximum of 0 will put it back to sleep; to keep it up, run: %s --min 1 --for 1h",
                    scale_advice(session, target));
    else if (policy && woken && policy_mode(policy) == POLICY_MODE_FIXED)
        warn_of_policy(session, target, policy, 1);
    record_release(policy);
    withdraw_dead_routes(session, target);
    return true;
}

/* A custom kind tells only how many pods it has. */
static int64_t ready_count(const struct workload *workload) {
    bool builtin = workload_builtin(workload->resource->api_version, workload->resource->kind) != NULL;
    return builtin ? workload->ready_replicas : workload->present_replicas;
}

/* Fails with ERROR_BUSY while it is worth waiting on. */
static bool check_settled(struct scale_session *session, const struct scale_target *target, struct error *err) {
    const struct target_ref reference = wake_up_target(target->resource, target->name);
    const struct workload *workload = workloads_find(session->reconciler.workloads, target->namespace, &reference, err);
    if (!workload) return false;
    int64_t wanted = session->options->wake ? 1 : session->options->replicas, ready = ready_count(workload);
    int64_t replicas = workload->replicas, present = workload->present_replicas;
    record_release(workload);
    progress_show("pods ready", ready, wanted);
    if (session->options->wake ? ready > 0 : ready == wanted && present == wanted) return true;
    if (!session->options->wake && replicas != wanted)
        return error_set(err, ERROR_CONFLICT, "something else has set its replicas to %ld", replicas);
    return error_set(err, ERROR_BUSY, "it has %ld pod%s, and %ld ready, after %s; see why with kubectl describe",
                     present, plural(present), ready, duration_text(session->options->timeout).text);
}

static bool wait_for(struct scale_session *session, const struct scale_target *target, int64_t deadline,
                     struct error *err) {
    const char *by_name = arena_printf(&session->call->arena, "metadata.name=%s", target->name);
    struct cache *changes = caches_wake_on_change(
        session->kube,
        (struct kube_query){.resource = target->resource, .namespace = target->namespace, .field_selector = by_name});
    struct error unwatched;
    bool settled;
    /* Whoever may scale need not be allowed to watch, and then looks every second. */
    while (!(settled = check_settled(session, target, err)) && err->kind == ERROR_BUSY && clock_now() < deadline)
        task_idle(cache_ready(changes, &unwatched) ? deadline : MIN(deadline, clock_now() + TIME_SECOND));
    cache_close(changes);
    return settled;
}

void scale_wait(struct scale_session *session) {
    struct error err;
    int64_t deadline = clock_now() + session->options->timeout;
    VEC_EACH (target, &session->scaled) {
        bool settled = wait_for(session, target, deadline, &err);
        progress_clear();
        if (settled) continue;
        log_error("%s: %s", target_short_name(&session->call->arena, target->resource->kind, target->name),
                  err.message);
        session->call->status = EXIT_FAILED;
    }
}
