#include "model/sizing/resize_record.h"

/* How long what was refused is left alone. Page cache seldom goes away, and deferred growth is only put behind another
 * change. */
#define AFTER_KEPT_LIMIT (6 * TIME_HOUR)
#define AFTER_INFEASIBLE TIME_HOUR
#define AFTER_FAILURE (10 * TIME_MINUTE)
#define AFTER_DEFERRAL TIME_MINUTE

struct resize_note *resize_record_open(struct arena *arena, const struct pod *pod) {
    const struct resize_detail *detail = resize_detail_of(pod);
    struct resize_note *note = ARENA_NEW(arena, struct resize_note);
    *note = detail->note ? *detail->note : (struct resize_note){.refusal = ""};
    note->containers = ARENA_ARRAY(arena, struct container_note, pod->containers.len);
    for (size_t i = 0; i < pod->containers.len; i++) {
        struct sizes present = detail->containers[i].in_force;
        note->containers[i] = detail->note ? detail->note->containers[i]
                                           : (struct container_note){.original = present, .before = present};
    }
    return note;
}

static bool is_beyond_doubt(const struct resize_facts *facts, size_t index, const struct memory_raise *raise) {
    const struct container *container = &facts->pod->containers.items[index];
    const struct resize_detail *detail = resize_detail_of(facts->pod);
    const struct container_detail *more = &detail->containers[index];
    int64_t limit = container->limits[RESOURCE_MEMORY];
    if (limit <= raise->from || limit > raise->to) return true;
    if (!container->running || detail->state != RESIZE_SETTLED) return false;
    if (container->restarts == raise->run && limit == raise->to) return true;
    /* Where it is not repeated, a long run has to do as proof. */
    return (more->restarts_for[RESOURCE_MEMORY] || raise->tries >= RESIZE_MAX_REPEATS) &&
           facts->workload->now - facts->pod->running_since[index] >= facts->workload->settings->resize_quick_oom;
}

bool resize_record_confirm(struct resize_note *note, const struct resize_facts *facts) {
    bool any = false;
    for (size_t i = 0; i < facts->pod->containers.len; i++) {
        struct memory_raise *raise = &note->containers[i].raise;
        if (!raise->from || !is_beyond_doubt(facts, i, raise)) continue;
        *raise = (struct memory_raise){0};
        any = true;
    }
    return any;
}

static const char *refusal_text(struct arena *arena, const struct resize_detail *detail) {
    static const char *const words[] = {[RESIZE_SETTLED] = "",
                                        [RESIZE_IN_PROGRESS] = "did not finish",
                                        [RESIZE_FAILING] = "failed",
                                        [RESIZE_DEFERRED] = "was Deferred",
                                        [RESIZE_INFEASIBLE] = "was Infeasible"};
    return arena_printf(arena, *detail->message ? "a resize %s (%s)" : "a resize %s%s", words[detail->state],
                        detail->message);
}

void resize_record_kept_limit(struct resize_note *note, const char *reason, int64_t now) {
    note->refusals[RESOURCE_MEMORY].fall_until = now + AFTER_KEPT_LIMIT;
    note->refusal = reason;
}

void resize_record_refusal(struct arena *arena, struct resize_note *note, const struct pod *pod, int64_t now) {
    const struct resize_detail *detail = resize_detail_of(pod);
    bool falls[RESOURCE_COUNT] = {0}, rises[RESOURCE_COUNT] = {0}, names_a_rise = false;
    for (size_t i = 0; i < pod->containers.len; i++) {
        struct sizes asked = sizes_of(&pod->containers.items[i]), present = detail->containers[i].in_force;
        RESOURCE_EACH (r) {
            falls[r] |= sizes_fall(&present, &asked, r);
            rises[r] |= sizes_fall(&asked, &present, r);
            names_a_rise |= rises[r] && detail->lacks[r];
        }
    }
    note->refusal = refusal_text(arena, detail);
    if (detail->state == RESIZE_FAILING && resize_lowers_memory_limit(pod)) {
        resize_record_kept_limit(note, note->refusal, now);
        return;
    }
    bool is_infeasible = detail->state == RESIZE_INFEASIBLE;
    int64_t until = now + (is_infeasible ? AFTER_INFEASIBLE : AFTER_FAILURE);
    struct sizes total = pod_resources_total(&pod->containers, NULL);
    RESOURCE_EACH (r) {
        if (falls[r] && !names_a_rise) note->refusals[r].fall_until = until;
        if (!rises[r] || (names_a_rise && !detail->lacks[r])) continue;
        note->refusals[r].rise_until = until;
        note->refusals[r].request = is_infeasible ? total.requests[r] : 0;
    }
}

void resize_record_deferral(struct arena *arena, struct resize_note *note, const struct pod *pod, enum resource r,
                            int64_t now) {
    note->refusals[r].rise_until = MAX(note->refusals[r].rise_until, now + AFTER_DEFERRAL);
    note->refusals[r].request = pod_resources_total(&pod->containers, NULL).requests[r];
    note->refusal = refusal_text(arena, resize_detail_of(pod));
}

/* The pod's cgroup has a memory limit only if each container has one. */
static bool has_pod_limit(const struct pod *pod) {
    VEC_EACH (container, &pod->containers)
        if (container->limits[RESOURCE_MEMORY] <= 0) return false;
    return true;
}

/* A container that seems to run may have been killed again already. A restart that the resize itself causes moves the
 * pod's cgroup too. */
static void record_raise(struct memory_raise *raise, const struct resize_facts *facts, size_t index, int64_t limit) {
    const struct container *container = &facts->pod->containers.items[index];
    const struct container_detail *more = &resize_detail_of(facts->pod)->containers[index];
    int64_t present = more->in_force.limits[RESOURCE_MEMORY];
    if (limit == present || (limit < present && !raise->from)) return;
    bool may_be_down = !container->running ||
                       (container->oom_killed &&
                        facts->workload->now - container->run_ended < facts->workload->settings->resize_quick_oom);
    if ((container->running && more->restarts_for[RESOURCE_MEMORY]) || !has_pod_limit(facts->pod))
        *raise = (struct memory_raise){0};
    else if (raise->from || may_be_down)
        *raise = (struct memory_raise){.from = raise->from ? raise->from : present,
                                       .to = limit,
                                       .run = container->running ? (int32_t)container->restarts
                                              : raise->from && raise->run == RAISED_WHILE_DOWN ? RAISED_WHILE_STARTING
                                                                                               : RAISED_WHILE_DOWN,
                                       .tries = raise->from ? raise->tries + 1 : 0};
}

void resize_record_request(struct resize_note *note, const struct resize_facts *facts,
                           const struct resize_decision *decision) {
    int64_t now = facts->workload->now;
    bool starts_probation =
        decision->shrinks && decision->purpose != PURPOSE_RETURN && decision->purpose != PURPOSE_REPEAT;
    bool is_on_probation = note->shrunk_at && now - note->shrunk_at <= facts->workload->settings->resize_probation;
    for (size_t i = 0; i < facts->pod->containers.len; i++) {
        struct container_note *entry = &note->containers[i];
        struct sizes present = resize_detail_of(facts->pod)->containers[i].in_force,
                     wanted = sizes_of(&decision->sized.containers.items[i]);
        record_raise(&entry->raise, facts, i, wanted.limits[RESOURCE_MEMORY]);
        RESOURCE_EACH (r) {
            if (!starts_probation || (is_on_probation && !sizes_fall(&present, &wanted, r))) continue;
            entry->before.requests[r] = present.requests[r];
            entry->before.limits[r] = present.limits[r];
        }
    }
    note->asked_at = now;
    if (starts_probation) note->shrunk_at = now;
    if (decision->purpose == PURPOSE_RETURN) note->shrunk_at = 0;
    if (decision->purpose == PURPOSE_RESTORE) note->restored_at = now;
}
