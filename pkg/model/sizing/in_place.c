#include "model/sizing/in_place.h"

#include "base/timestamp.h"
#include "model/sizing/resize_record.h"
#include "model/sizing/resize_return.h"

/* Use moves between the reading and the resize. */
enum { HEADROOM_PERCENT = 110 };
/* A request that found no room is worth asking for again once it has fallen to this. */
enum { LESS_PERCENT = 90 };
/* A kill that cannot be answered is a problem for this long. */
#define KILL_LIFE TIME_HOUR
/* A resource that found no room this lately is not made to take turns with the other. */
#define SHORTAGE_LIFE TIME_HOUR

struct resize_draft {
    struct arena *arena;
    const struct resize_facts *facts;
    const struct pod *pod;
    const struct resize_detail *detail;
    int64_t now;
    struct containers in_force;
    struct size_goal *goals; /* A copy. */
    struct resize_note *note;
};

static struct resize_decision no_resize(enum resize_outcome outcome, const char *reason) {
    return (struct resize_decision){.outcome = outcome, .reason = reason};
}

static bool passes_with_time(enum bound bound) {
    return bound == BOUND_THIN || bound == BOUND_IN_USE || bound == BOUND_OOM || bound == BOUND_PEAK ||
           bound == BOUND_THROTTLED || bound == BOUND_HEAP || bound == BOUND_LEAK || bound == BOUND_UNDONE ||
           bound == BOUND_STARTING || bound == BOUND_FROZEN || bound == BOUND_REFUSED;
}

static void describe_value(const struct container *before, const struct container *after, enum resource r,
                           struct buf *out) {
    bool is_limit = before->requests[r] == after->requests[r] && before->limits[r] != after->limits[r];
    int64_t from = (is_limit ? before->limits : before->requests)[r],
            to = (is_limit ? after->limits : after->requests)[r];
    buf_separate(out, ", ");
    buf_printf(out, "%s %s %s%s %s", before->name, resource_name(r), is_limit ? "limit " : "",
               from == to ? "stays at" : "from", from == AMOUNT_UNSET ? "none" : amount_text(r, from).text);
    if (from != to) buf_printf(out, " to %s", amount_text(r, to).text);
    if (!is_limit && before->limits[r] != after->limits[r])
        buf_printf(out, " with a limit of %s", amount_text(r, after->limits[r]).text);
}

/* The decision to ask for these sizes, which is none if the spec has them. It tells what changes or is held back. */
static struct resize_decision propose(const struct resize_draft *draft, struct sized sized, enum resize_purpose purpose,
                                      const char *cause) {
    struct resize_decision decision = {.purpose = purpose, .sized = sized};
    struct buf reason = {0};
    bool changes = false, was_refused = false;
    for (size_t i = 0; i < sized.containers.len; i++) {
        struct sizes asked = sizes_of(&draft->pod->containers.items[i]), wanted = sizes_of(&sized.containers.items[i]),
                     present = sizes_of(&draft->in_force.items[i]);
        decision.lowers_memory_limit |= wanted.limits[RESOURCE_MEMORY] < present.limits[RESOURCE_MEMORY];
        RESOURCE_EACH (r) {
            enum bound bound = sized.bounds[i][r];
            bool is_held = bound && bound != BOUND_THRESHOLD && bound != BOUND_HPA;
            changes |= sizes_differ(&asked, &wanted, r);
            decision.shrinks |= sizes_fall(&present, &wanted, r);
            if (!sizes_differ(&asked, &wanted, r) && !is_held) continue;
            describe_value(&draft->pod->containers.items[i], &sized.containers.items[i], r, &reason);
            if (!is_held) continue;
            buf_printf(&reason, " (%s)", bound_phrase(bound));
            was_refused |= bound == BOUND_REFUSED || bound == BOUND_NO_ROOM;
            decision.outcome = MAX(decision.outcome, passes_with_time(bound) ? OUTCOME_WAIT : OUTCOME_BLOCKED);
        }
    }
    if (changes) {
        decision.outcome = OUTCOME_RESIZE;
        decision.restarts = resize_restarts(draft->pod, &sized.containers);
        buf_printf(&reason, ", since %s", cause);
    } else if (was_refused) {
        buf_printf(&reason, "; %s", draft->note->refusal);
    }
    decision.reason = decision.outcome ? arena_take(draft->arena, &reason) : NULL;
    buf_release(&reason);
    return decision;
}

static struct sized size_for(const struct resize_draft *draft, const struct size_goal *goals, double threshold) {
    struct sizing_facts sizing = draft->facts->sizing;
    sizing.containers = draft->in_force;
    sizing.goals = goals;
    sizing.threshold = threshold;
    sizing.keep_qos = true;
    return sizing_decide(draft->arena, &sizing);
}

/* The containers with the sizes that the note holds from before the last shrink, or else from before the first resize.
 */
static struct containers noted_sizes(const struct resize_draft *draft, bool before_shrink) {
    struct containers noted = pod_resources_copy(draft->arena, &draft->in_force);
    for (size_t i = 0; i < noted.len; i++) {
        const struct container_note *entry = &draft->note->containers[i];
        struct sizes present = sizes_of(&noted.items[i]), former = before_shrink ? entry->before : entry->original;
        RESOURCE_EACH (r) {
            if (before_shrink && !sizes_fall(&former, &present, r)) continue;
            noted.items[i].requests[r] =
                before_shrink ? MAX(former.requests[r], present.requests[r]) : former.requests[r];
            noted.items[i].limits[r] = before_shrink ? MAX(former.limits[r], present.limits[r]) : former.limits[r];
        }
    }
    return noted;
}

static struct sized wanted_sizes(const struct resize_draft *draft) {
    if (!draft->facts->workload->returns) return size_for(draft, draft->goals, draft->facts->sizing.threshold);
    struct containers original = noted_sizes(draft, false);
    return resize_return(draft->arena, &draft->in_force, &original, draft->goals);
}

/* What went wrong soon after the last shrink, or NULL. Each kill before it was noted then. */
static const char *harm_after_shrink(const struct resize_draft *draft) {
    const struct resize_note *note = draft->note;
    const struct settings *settings = draft->facts->workload->settings;
    int64_t end = note->shrunk_at + settings->resize_probation;
    if (!note->shrunk_at || !settings->resize_probation) return NULL;
    if (note->restored_at == note->asked_at) return "its shrink did harm";
    if (draft->pod->kills)
        VEC_EACH (kill, draft->pod->kills)
            if (!kill->is_noted && kill->time <= end) return "it was OOM-killed soon after it was shrunk";
    struct containers before = noted_sizes(draft, true);
    bool is_restarting =
        resize_restarts(draft->pod, &before) && draft->now - note->shrunk_at < settings->resize_startup;
    int64_t unready_since = draft->detail->unready_since ? draft->detail->unready_since : draft->now;
    return !draft->pod->ready && !is_restarting && unready_since <= end ? "it turned unready soon after it was shrunk"
                                                                        : NULL;
}

bool resize_has_done_harm(struct arena *arena, const struct resize_workload *workload, const struct pod *pod) {
    const struct resize_detail *detail = resize_detail_of(pod);
    if (!detail->note || (pod->ready && !oom_kills_any_unnoted(pod->kills))) return false;
    struct resize_draft draft = {.arena = arena,
                                 .facts = &(struct resize_facts){.workload = workload, .pod = pod},
                                 .pod = pod,
                                 .detail = detail,
                                 .now = workload->now,
                                 .in_force = resize_in_force(arena, pod),
                                 .note = resize_record_open(arena, pod)};
    return draft.note->restored_at < draft.note->shrunk_at && harm_after_shrink(&draft);
}

static struct resize_decision restore(const struct resize_draft *draft) {
    const char *harm = harm_after_shrink(draft);
    if (!harm) return no_resize(OUTCOME_FITS, NULL);
    struct size_goal *goals = ARENA_ARRAY(draft->arena, struct size_goal, draft->in_force.len);
    for (size_t i = 0; i < draft->in_force.len; i++)
        RESOURCE_EACH (r)
            goals[i].no_rise[r] = draft->now < draft->note->refusals[r].rise_until ? BOUND_NO_ROOM : BOUND_NONE;
    struct containers before = noted_sizes(draft, true);
    struct sized sized = resize_return(draft->arena, &draft->in_force, &before, goals);
    return sized.changed ? propose(draft, sized, PURPOSE_RESTORE, harm) : no_resize(OUTCOME_FITS, NULL);
}

/* Any change of memory while the container runs takes the pod's cgroup along. It is the least one that the rules allow.
 */
static struct sized least_memory_change(const struct resize_draft *draft, size_t index) {
    const struct container *container = &draft->in_force.items[index];
    bool is_guaranteed = pod_resources_qos(&draft->in_force) == QOS_GUARANTEED;
    struct size_goal *goals = ARENA_ARRAY(draft->arena, struct size_goal, draft->in_force.len);
    goals[index] = (struct size_goal){.target[RESOURCE_MEMORY] =
                                          MAX(container->requests[RESOURCE_MEMORY], 1) + (is_guaranteed ? MIB : 0),
                                      .most[RESOURCE_MEMORY] = draft->goals[index].most[RESOURCE_MEMORY],
                                      .oom_level = container->limits[RESOURCE_MEMORY]};
    struct sized sized = size_for(draft, goals, 0);
    sized.bounds[index][RESOURCE_MEMORY] = BOUND_NONE;
    if (sized.containers.items[index].limits[RESOURCE_MEMORY] != container->limits[RESOURCE_MEMORY]) return sized;
    sized.containers = pod_resources_copy(draft->arena, &draft->in_force);
    struct container *less = &sized.containers.items[index];
    less->limits[RESOURCE_MEMORY] -= MIB;
    if (less->requests[RESOURCE_MEMORY] >= less->limits[RESOURCE_MEMORY]) less->requests[RESOURCE_MEMORY] -= MIB;
    return sized;
}

/* While a raise is in doubt, further kills are no new evidence, and nothing else is decided. A status lags, and may
 * never show a short run. But a resize ends the back-off, so a second one, sent as soon as the kubelet has seen the
 * first, finds the container running. */
static struct resize_decision repeat_raise(const struct resize_draft *draft, size_t index) {
    const struct container *container = &draft->pod->containers.items[index];
    const struct memory_raise *raise = &draft->note->containers[index].raise;
    bool was_killed_again = container->oom_killed && container->run_ended > draft->note->asked_at;
    bool would_restart = draft->detail->containers[index].restarts_for[RESOURCE_MEMORY];
    bool is_spent = raise->tries >= (container->running ? RESIZE_MAX_REPEATS : RESIZE_MAX_REPEATS / 2);
    bool is_time = was_killed_again || (container->running ? !would_restart : raise->run != RAISED_WHILE_STARTING);
    if (!is_spent && is_time)
        return propose(draft, least_memory_change(draft, index), PURPOSE_REPEAT,
                       "a resize reaches the pod's cgroup only while the container runs");
    if (!is_spent)
        return no_resize(OUTCOME_WAIT,
                         arena_printf(draft->arena,
                                      "it is not yet certain that container %s has its higher memory limit",
                                      container->name));
    return no_resize(OUTCOME_BLOCKED,
                     arena_printf(draft->arena,
                                  "container %s never runs long enough for its node to raise the pod's memory from %s; "
                                  "apply the recommendation to the template",
                                  container->name, amount_text(RESOURCE_MEMORY, raise->from).text));
}

static void hold_rise(const struct resize_draft *draft, enum resource r) {
    for (size_t i = 0; i < draft->in_force.len; i++) draft->goals[i].no_rise[r] = BOUND_NO_ROOM;
}

static void hold_falls(const struct resize_draft *draft) {
    const struct resize_facts *facts = draft->facts;
    for (size_t i = 0; i < draft->in_force.len; i++) {
        struct size_goal *goal = &draft->goals[i];
        bool is_starting = !facts->workload->returns && (facts->grows_only || resize_is_starting(facts, i));
        RESOURCE_EACH (r) {
            if (draft->now < draft->note->refusals[r].fall_until) goal->no_fall[r] = BOUND_REFUSED;
            if (is_starting && !goal->no_fall[r]) goal->no_fall[r] = BOUND_STARTING;
        }
        if (!facts->use) continue;
        /* Unknown use counts as all that it has, unless the size is the owner's own. */
        int64_t bytes = facts->use[i].amounts[RESOURCE_MEMORY];
        goal->memory_in_use = bytes > 0                  ? fraction_up(bytes, HEADROOM_PERCENT, PERCENT)
                              : facts->workload->returns ? 0
                                                         : POD_RESOURCES_MAX;
    }
}

static bool is_less(const struct sized *sized, enum resource r, int64_t refused) {
    return pod_resources_total(&sized->containers, NULL).requests[r] <= fraction_down(refused, LESS_PERCENT, PERCENT);
}

/* The sizes that are wanted, without what has been refused. */
static struct sized permitted_sizes(const struct resize_draft *draft) {
    struct sized sized = wanted_sizes(draft);
    bool is_held = false;
    RESOURCE_EACH (r) {
        const struct resize_refusal *refusal = &draft->note->refusals[r];
        if (draft->now >= refusal->rise_until || (refusal->request && is_less(&sized, r, refusal->request))) continue;
        is_held = true;
        hold_rise(draft, r);
        /* A higher limit needs no room, but it may be what failed. */
        for (size_t i = 0; i < draft->in_force.len && r == RESOURCE_MEMORY && !refusal->request; i++) {
            draft->goals[i].no_fall[r] = BOUND_REFUSED;
            draft->goals[i].oom_level = draft->goals[i].evidence.peak[r] = 0;
        }
    }
    return is_held ? wanted_sizes(draft) : sized;
}

static struct resize_decision await_room(const struct resize_draft *draft) {
    const struct resize_detail *detail = draft->detail;
    int64_t waited = detail->since ? draft->now - detail->since : 0;
    const char *said = *detail->message ? arena_printf(draft->arena, " (%s)", detail->message) : "";
    struct resize_decision decision =
        waited < RESIZE_PATIENCE
            ? no_resize(OUTCOME_WAIT, arena_printf(draft->arena, "its resize is Deferred%s", said))
            : no_resize(OUTCOME_BLOCKED,
                        arena_printf(draft->arena,
                                     "its resize has been Deferred for %s%s; make room on its node, or "
                                     "apply the recommendation to the template",
                                     age_text(waited).text, said));
    decision.is_deferred = true;
    return decision;
}

/* The kubelet grants deferred growth when there is room, so it stays in the spec unless it holds up something else. */
static struct resize_decision decide_deferred(const struct resize_draft *draft, enum resize_purpose purpose) {
    const bool *lacks = draft->detail->lacks;
    struct sizes asked = pod_resources_total(&draft->pod->containers, NULL),
                 present = pod_resources_total(&draft->in_force, NULL);
    struct sized wanted = permitted_sizes(draft);
    bool is_short[RESOURCE_COUNT];
    RESOURCE_EACH (r) {
        is_short[r] =
            asked.requests[r] > present.requests[r] && (lacks[r] || !(lacks[RESOURCE_CPU] || lacks[RESOURCE_MEMORY]));
        bool is_unwanted = pod_resources_total(&wanted.containers, NULL).requests[r] <= present.requests[r];
        if (is_short[r] && (is_unwanted || is_less(&wanted, r, asked.requests[r])))
            return propose(draft, wanted, purpose, "its node had no room for more");
    }
    RESOURCE_EACH (r)
        if (is_short[r] || draft->now < draft->note->refusals[r].rise_until + SHORTAGE_LIFE) hold_rise(draft, r);
    struct sized rest = wanted_sizes(draft);
    if (!rest.changed) return await_room(draft);
    RESOURCE_EACH (r)
        if (is_short[r]) resize_record_deferral(draft->arena, draft->note, draft->pod, r, draft->now);
    struct resize_decision decision =
        propose(draft, rest, purpose, "the growth that its node defers must not hold up the rest");
    decision.is_deferred = true;
    return decision;
}

/* Why a container that is being killed gets no more memory, or NULL. */
static const char *why_starved(const struct resize_draft *draft, const char *held) {
    VEC_EACH (container, &draft->in_force) {
        if (!resize_is_starved(draft->pod, container, draft->now - KILL_LIFE)) continue;
        bool is_futile = resize_raising_is_futile(draft->facts->workload, container->name);
        /* Without a target, its memory is not ours to size, or not yet. */
        if (!is_futile && !draft->facts->goals[container - draft->in_force.items].target[RESOURCE_MEMORY]) continue;
        const char *why =
            is_futile ? arena_printf(draft->arena,
                                     "raising it %d times did not help, so it is raised no further; look for a "
                                     "leak, or give the template what it needs",
                                     RESIZE_MAX_RAISES)
                      : text_or(held, "its memory may not rise; check the VPA's policy, LimitRanges and quotas");
        return arena_printf(draft->arena, "container %s is OOM-killed at %s: %s", container->name,
                            amount_text(RESOURCE_MEMORY, resize_memory_level(container)).text, why);
    }
    return NULL;
}

static struct resize_decision decide_size(const struct resize_draft *draft, struct resize_urgency urgency,
                                          bool withdraws) {
    bool returns = draft->facts->workload->returns;
    enum resize_purpose purpose = returns ? PURPOSE_RETURN : urgency.is_starved ? PURPOSE_CURE : PURPOSE_FIT;
    hold_falls(draft);
    for (size_t i = 0; i < draft->in_force.len && urgency.is_cpu_only && !resize_lags(draft->pod); i++)
        draft->goals[i].target[RESOURCE_MEMORY] = 0;
    if (withdraws) return propose(draft, permitted_sizes(draft), PURPOSE_WITHDRAW, draft->note->refusal);
    if (resize_lags(draft->pod)) return decide_deferred(draft, purpose);
    if (!returns && !urgency.reason) return no_resize(OUTCOME_FITS, NULL);
    struct resize_decision decision =
        propose(draft, permitted_sizes(draft), purpose, returns ? "its VPA is Off" : urgency.reason);
    decision.drops_note = returns && decision.outcome == OUTCOME_FITS;
    return decision;
}

static struct resize_decision decide_running(const struct resize_draft *draft, struct resize_urgency urgency) {
    bool lags = resize_lags(draft->pod), withdraws = lags && draft->detail->state != RESIZE_DEFERRED;
    if (withdraws) resize_record_refusal(draft->arena, draft->note, draft->pod, draft->now);
    struct resize_decision decision = restore(draft);
    if (decision.outcome == OUTCOME_RESIZE) return decision;
    if (decision.sized.changed && lags && !withdraws) return await_room(draft);
    for (size_t i = 0; i < draft->in_force.len && !lags; i++)
        if (draft->note->containers[i].raise.from) return repeat_raise(draft, i);
    decision = decide_size(draft, urgency, withdraws);
    const char *starved = decision.outcome == OUTCOME_RESIZE || draft->facts->workload->returns
                              ? NULL
                              : why_starved(draft, decision.reason);
    if (!starved) return decision;
    decision.outcome = OUTCOME_BLOCKED;
    decision.reason = starved;
    return decision;
}

static const char *why_never(const struct resize_draft *draft) {
    if (draft->detail->unsupported) return draft->detail->unsupported;
    return pod_resources_qos(&draft->in_force) == QOS_BEST_EFFORT
               ? "it is BestEffort, and the pod must keep its QoS class; give its template requests once, with "
                 "`recommend --apply`, and the new pods can be resized"
               : NULL;
}

struct resize_decision resize_decide(struct arena *arena, const struct resize_facts *facts,
                                     struct resize_urgency urgency) {
    const struct pod *pod = facts->pod;
    const struct resize_detail *detail = resize_detail_of(pod);
    if (!urgency.reason && !detail->note && !pod->kills && !resize_lags(pod)) return no_resize(OUTCOME_FITS, NULL);
    if (resize_is_under_way(pod, facts->workload->now)) return no_resize(OUTCOME_WAIT, "its resize is in progress");
    size_t goals_size = pod->containers.len * sizeof *facts->goals;
    struct resize_draft draft = {.arena = arena,
                                 .facts = facts,
                                 .pod = pod,
                                 .detail = detail,
                                 .now = facts->workload->now,
                                 .in_force = resize_in_force(arena, pod),
                                 .goals = memcpy(arena_alloc(arena, goals_size), facts->goals, goals_size),
                                 .note = resize_record_open(arena, pod)};
    const char *never = why_never(&draft);
    if (!urgency.reason && (never || pod->phase != POD_RUNNING)) return no_resize(OUTCOME_FITS, NULL);
    if (pod->phase != POD_RUNNING) return no_resize(OUTCOME_WAIT, "it is not running yet");
    if (never) return no_resize(OUTCOME_BLOCKED, never);

    bool is_confirmed = resize_record_confirm(draft.note, facts);
    struct resize_decision decision = decide_running(&draft, urgency);
    if (decision.outcome == OUTCOME_RESIZE) resize_record_request(draft.note, facts, &decision);
    if (decision.outcome == OUTCOME_RESIZE || is_confirmed) decision.note = draft.note;
    decision.needs_use = decision.lowers_memory_limit;
    for (size_t i = 0; i < pod->containers.len; i++)
        decision.needs_use |= decision.shrinks && resize_is_young(facts, i);
    decision.needs_use &= !facts->use && decision.outcome == OUTCOME_RESIZE;
    return decision;
}
