#include "horizontal/status.h"

#include <math.h>

#include "json/writer.h"

/* A figure counts as changed when it has moved by this much. */
enum { STATUS_DRIFT_PERCENT = 10 };

static struct condition describe_running(const struct reconcile_result *result, const struct scale_policy *policy,
                                         struct arena *arena) {
    if (!result->target)
        return (struct condition){.type = POLICY_RUNNING,
                                  .status = CONDITION_UNKNOWN,
                                  .reason = "TargetUnknown",
                                  .message = limit_meaning(LIMIT_NO_TARGET)};
    const struct replica_counts *pods = &result->counts;
    struct running_condition running = running_condition(result->hpa_action, pods);
    return (struct condition){.type = POLICY_RUNNING,
                              .status = running.status,
                              .reason = running.reason,
                              .message = arena_printf(arena, "%s %s has %ld of %ld pod%s ready",
                                                      result->target->resource->kind, policy->target.name, pods->ready,
                                                      pods->replicas, plural(pods->replicas))};
}

struct status_draft status_draft_start(const struct reconcile_result *result, const struct scale_policy *policy,
                                       struct arena *arena, int64_t now) {
    static const char *const doings[] = {[POLICY_MODE_FIXED] = "replicas are held at a fixed count",
                                         [POLICY_MODE_RESOURCES] = "the policy's HPA sets the replicas",
                                         [POLICY_MODE_LOAD] = "replicas follow the load"};
    struct status_draft draft = {.stored = &policy->status, .arena = arena, .now = now};
    draft.status = (struct policy_status){
        .observed_generation = policy->meta.generation,
        .mode = policy_mode_name(policy_mode(policy)),
        .replicas = result->target ? result->counts.replicas : REPLICAS_UNKNOWN,
        .ready = result->target ? result->counts.ready : REPLICAS_UNKNOWN,
        .desired = result->in_force && result->mode == POLICY_MODE_FIXED ? result->rules.min : REPLICAS_UNKNOWN,
        .changes = policy->status.changes,
        .restores = policy_restores(policy)};
    const struct policy_problem *problem = &result->problem;
    const char *doing = result->rules.sleeps ? limit_meaning(LIMIT_ASLEEP) : doings[result->mode];
    status_draft_condition(&draft, problem->reason ? (struct condition){.type = POLICY_READY,
                                                                        .status = CONDITION_FALSE,
                                                                        .reason = problem->reason,
                                                                        .message = problem->message}
                                                   : (struct condition){.type = POLICY_READY,
                                                                        .status = CONDITION_TRUE,
                                                                        .reason = "InForce",
                                                                        .message = doing});
    status_draft_condition(&draft, describe_running(result, policy, arena));
    if (reconcile_holds_asleep(result))
        status_draft_condition(&draft,
                               (struct condition){.type = POLICY_ACTIVE,
                                                  .status = CONDITION_FALSE,
                                                  .reason = limit_name(LIMIT_ASLEEP),
                                                  .message = "a schedule or an override keeps the target at zero"});
    return draft;
}

static bool conditions_differ(const struct policy_status *a, const struct policy_status *b) {
    VEC_EACH (mine, &a->conditions) {
        struct condition theirs = conditions_get(&b->conditions, mine->type);
        if (mine->status != theirs.status || !text_equal(mine->reason, theirs.reason)) return true;
        /* A failed reading's message may name another pod each second. */
        if (!text_equal(mine->type, POLICY_LOAD_KNOWN) && !text_equal(mine->message, theirs.message)) return true;
    }
    return a->conditions.len != b->conditions.len;
}

/* Stored times have no fraction, and a deadline is worked out anew at each tick. */
static bool times_differ(int64_t a, int64_t b) { return llabs(a - b) > TICK_SECONDS * TIME_SECOND; }

/* Under noisy load the KPA's own limits come and go from tick to tick. */
static bool limits_differ(const char *a, const char *b) {
    return !text_equal(a, b) && MAX(limit_named(a), limit_named(b)) > LIMIT_LAST_OF_KPA;
}

static bool decisions_differ(const struct decision_status *a, const struct decision_status *b) {
    for (size_t i = 0; i < MIN(a->loads.len, b->loads.len); i++)
        if (!text_equal(a->loads.items[i].failure, b->loads.items[i].failure) ||
            !a->loads.items[i].load_time != !b->loads.items[i].load_time)
            return true;
    return !a->time != !b->time || !a->load_time != !b->load_time || limits_differ(a->limit, b->limit) ||
           a->panicking != b->panicking || (a->deciding == b->deciding && a->goal != b->goal) ||
           times_differ(a->zero_time, b->zero_time);
}

static bool moved(double figure, double stored) { return fabs(figure - stored) > stored * STATUS_DRIFT_PERCENT / 100; }

static bool loads_moved(const struct decision_status *a, const struct decision_status *b) {
    for (size_t i = 0; i < MIN(a->loads.len, b->loads.len); i++)
        if (moved(a->loads.items[i].load, b->loads.items[i].load) ||
            moved(a->loads.items[i].stable, b->loads.items[i].stable))
            return true;
    return a->deciding != b->deciding;
}

enum status_change policy_status_compare(const struct policy_status *status, const struct policy_status *stored) {
    const struct policy_status *a = status, *b = stored;
    if (a->observed_generation != b->observed_generation || a->replicas != b->replicas || a->ready != b->ready ||
        a->desired != b->desired || conditions_differ(a, b) || decisions_differ(&a->decision, &b->decision) ||
        !text_equal(a->wake.state, b->wake.state) || a->wake.last_cold_start != b->wake.last_cold_start ||
        !a->wake.held != !b->wake.held || !a->wake.refused != !b->wake.refused || a->restores.len > b->restores.len ||
        a->changes.items[0].time / TIME_SECOND != b->changes.items[0].time / TIME_SECOND)
        return STATUS_CHANGED;
    if (!text_equal(a->decision.limit, b->decision.limit) || moved(a->decision.load, b->decision.load) ||
        moved(a->decision.stable, b->decision.stable) || moved(a->decision.panic, b->decision.panic) ||
        a->wake.held != b->wake.held || a->wake.relayed != b->wake.relayed || a->wake.refused != b->wake.refused ||
        loads_moved(&a->decision, &b->decision) || !conditions_equal(&a->conditions, &b->conditions))
        return STATUS_DRIFTED;
    return STATUS_SAME;
}

bool policy_status_write(const struct reconciler *reconciler, const struct record *policy, const char *status,
                         struct error *err) {
    struct arena arena = {0};
    struct buf patch = {0};
    json_write(&patch,
               "[{'op':'test','path':'/metadata/uid','value':%s},{'op':'add','path':'/status','value':", policy->uid);
    json_write_raw(&patch, status);
    json_write(&patch, "}]");
    const char *path = kube_path(&arena, &kube_scale_policies, policy->namespace, policy->name, "status");
    const struct json *reply =
        kube_patch(reconciler->kube, &arena, path, KUBE_JSON_PATCH, arena_take(&arena, &patch), err);
    if (reply) cache_note_write(reconciler->policies, reply);
    arena_release(&arena);
    return reply != NULL;
}
