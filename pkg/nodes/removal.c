#include "nodes/removal.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "engine/engine.h"
#include "model/packing/drain_rules.h"
#include "model/packing/size_resets.h"
#include "nodes/drain.h"

/* How a step ended. For the last two, err says why. */
enum removal_progress { GO_ON, WAIT, TRY_AGAIN, GIVE_UP };

#define give_up_because(err, ...) (error_fill(err, ERROR_FAILED, __VA_ARGS__), GIVE_UP)

static enum removal_progress after_failure(const struct error *err) {
    bool lasting = err->kind == ERROR_FORBIDDEN || err->kind == ERROR_INVALID || err->kind == ERROR_NOT_FOUND;
    return lasting ? GIVE_UP : TRY_AGAIN;
}

void removal_give_up(struct node_removal *removal, const char *why) {
    if (!removal->failure && !removal->shrunk) removal->failure = arena_text(&removal->arena, why);
    removal->stage = REMOVAL_CONCLUDING;
    removal->due = 0;
}

static const struct node_group *group_of(const struct removal_step *step) {
    VEC_EACH (group, &step->snapshot->groups)
        if (text_equal(group->id, step->removal->group_id)) return group;
    return NULL;
}

/* Why this pass would not have started the removal, or NULL. */
static const char *reason_to_stop(const struct removal_step *step) {
    const struct node_group *group = group_of(step);
    if (step->plan->halted) return step->plan->halted;
    if (!group || group->skipped) return "its group is no longer managed";
    if (!*step->removal->node) return NULL;
    if (!step->settings->scale_down) return "scale-down-enabled is false";
    if (group->cannot_shrink) return group->cannot_shrink;
    if (group->size <= group->min) return "its group is at its minimum";
    VEC_EACH (node, &step->plan->nodes)
        if (node->lost_its_room && text_equal(node->node->meta.name, step->removal->node))
            return "its pods no longer fit elsewhere";
    return NULL;
}

static bool bears_our_mark(const struct node_removal *removal, const struct live_node *node) {
    return node->object && text_equal(node->record->removal, removal->machine_id);
}

static enum removal_progress read_node(const struct removal_step *step, struct live_node *node, struct error *err) {
    if (!live_node_read(step->removals->kube, step->arena, step->removal->node, node, err)) return after_failure(err);
    if (!node->object || !text_equal(node->record->meta.uid, step->removal->node_uid))
        return give_up_because(err, "the node is gone");
    if (node->record->scale_down_disabled) return give_up_because(err, "it is annotated scale-down-disabled");
    return GO_ON;
}

static enum removal_progress mark_node(const struct removal_step *step, struct error *err) {
    struct node_removal *removal = step->removal;
    struct live_node node;
    enum removal_progress progress = read_node(step, &node, err);
    if (progress != GO_ON) return progress;
    if (!bears_our_mark(removal, &node)) {
        if (node.record->leaving) return give_up_because(err, "another program is removing it");
        node.object = node_mark(step->removals->kube, step->arena, &node, removal->machine_id,
                                step->settings->cordon_before_removal, clock_wall(), err);
        if (!node.object) return after_failure(err);
    }
    cache_note_write(step->removals->nodes, node.object);
    removal->stage = REMOVAL_DRAINING;
    removal->started = removal->due = clock_now() + step->settings->delay_after_taint;
    return WAIT;
}

static int64_t longest_grace(const struct removal_step *step) {
    return step->settings->max_grace_seconds * TIME_SECOND;
}

/* DaemonSet pods are evicted last, so that a log shipper can flush, but the removal does not wait for them. */
static void evict_daemons(const struct removal_step *step, const known_pods *pods) {
    struct error err;
    step->removal->daemons_evicted = true;
    VEC_EACH (pod, pods) {
        enum annotated choice = pod->facts->evict_daemon;
        bool wanted = choice == ANNOTATED_UNSET ? step->removal->occupied : choice == ANNOTATED_TRUE;
        if (wanted && drain_role_of(*pod, clock_wall()) == DRAIN_DAEMON &&
            !pod_evict(step->removals->kube, step->arena, *pod, longest_grace(step), &err))
            log_debug("%s", err.message);
    }
}

/* A pod may have arrived, or been annotated, since the plan. None is evicted unless all may be. */
static enum removal_progress check_pods(const struct removal_step *step, const known_pods *pods, struct error *err) {
    struct drain_rules rules = drain_rules_make(step->arena, step->snapshot, step->settings, clock_wall());
    VEC_EACH (pod, pods) {
        if (drain_role_of(*pod, rules.now) != DRAIN_EVICT) continue;
        const char *reason = drain_blocking_reason(&rules, *pod);
        if (reason) return give_up_because(err, "pod %s %s", pod->meta->key, reason);
        if (pod->facts->unknown)
            return give_up_because(err, "pod %s depends on what is unknown: %s", pod->meta->key, pod->facts->unknown);
    }
    return GO_ON;
}

/* The API server's message does not say which budget refused. A pod with two budgets gets a 500. */
static void name_budget(const struct removal_step *step, struct known_pod pod, struct error *refusal) {
    struct drain_rules rules = drain_rules_make(step->arena, step->snapshot, step->settings, clock_wall());
    const char *reason = drain_budget_reason(&rules, pod), *name = drain_budget_name(&rules, pod);
    if (reason && (refusal->kind == ERROR_BUSY || refusal->kind == ERROR_UNAVAILABLE))
        error_suffix(refusal, "the pod %s", reason);
    else if (name && refusal->kind == ERROR_BUSY)
        error_suffix(refusal, "the pod is under budget %s", name);
}

static enum removal_progress evict_pods(const struct removal_step *step, const known_pods *pods, struct error *err) {
    const struct known_pod *remaining = NULL, *refused = NULL;
    VEC_EACH (pod, pods) {
        enum drain_role role = drain_role_of(*pod, clock_wall());
        if (role != DRAIN_EVICT && role != DRAIN_WAIT) continue;
        remaining = pod;
        struct error refusal;
        if (role == DRAIN_WAIT || pod_evict(step->removals->kube, step->arena, *pod, longest_grace(step), &refusal))
            continue;
        *err = refusal;
        refused = pod;
    }
    if (!remaining) return GO_ON;
    step->removal->occupied = true;
    if (refused) {
        name_budget(step, *refused, err);
        return TRY_AGAIN;
    }
    int64_t limit = step->settings->eviction_time + 2 * longest_grace(step) + TERMINATION_HEADROOM;
    if (clock_now() - step->removal->started < limit) return WAIT;
    return give_up_because(err, "pod %s was still there after %s", remaining->meta->key, duration_text(limit).text);
}

static enum removal_progress drain(const struct removal_step *step, struct error *err) {
    struct live_node node;
    enum removal_progress progress = read_node(step, &node, err);
    if (progress != GO_ON) return progress;
    bool uncordoned = *annotation_of(node.object, NODE_CORDON_ANNOTATION) && !node.record->cordoned;
    if (!bears_our_mark(step->removal, &node) || !node.tainted || uncordoned)
        return give_up_because(err, "someone took our taint or cordon off it");
    known_pods pods = {0};
    if (!live_pods_read(step->removals->kube, step->arena, step->removal->node, &pods, err)) return after_failure(err);
    progress = check_pods(step, &pods, err);
    if (progress == GO_ON) progress = evict_pods(step, &pods, err);
    if (progress == GO_ON && !step->removal->daemons_evicted) evict_daemons(step, &pods);
    return progress;
}

/* Only one machine of a group can be marked at a time, so other removals wait without making requests. */
static bool must_queue(const struct removal_step *step) {
    MAP_EACH (entry, &step->removals->by_machine) {
        const struct node_removal *other = entry->value;
        if (other != step->removal && other->stage == REMOVAL_DRAINING && other->machine_marked &&
            text_equal(other->group_id, step->removal->group_id))
            return true;
    }
    return false;
}

/* The mark and the shrink are a step apart, so that the provider's controllers see them in that order. */
static enum removal_progress remove_machine(const struct removal_step *step, struct error *err) {
    struct node_removal *removal = step->removal;
    struct provider *provider = step->removals->provider;
    struct machine_state state;
    if (!provider_inspect(provider, step->arena, removal->machine_id, &state, err)) return after_failure(err);
    if (state.going) return give_up_because(err, "its machine is being deleted already");
    if (state.cannot_shrink) return give_up_because(err, "%s", state.cannot_shrink);
    if (*state.node && !text_equal(state.node, removal->node))
        return give_up_because(err, "its machine has become node %s", state.node);
    if (state.size <= group_of(step)->min) return give_up_because(err, "its group is at its minimum");
    if (state.settling) {
        error_fill(err, ERROR_BUSY, "its group has %ld machines for a size of %ld, or one that is about to go",
                   state.live, state.size);
        return TRY_AGAIN;
    }
    if (!state.marked) {
        removal->machine_marked = provider_mark(provider, &state, err);
        return removal->machine_marked ? WAIT : after_failure(err);
    }
    if (!provider_shrink(provider, &state, err)) return err->kind == ERROR_CONFLICT ? TRY_AGAIN : GIVE_UP;
    size_resets_note_write(step->removals->timers, removal->group_id, state.size - 1, clock_wall());
    removal->shrunk = true;
    removal->stage = REMOVAL_CONCLUDING;
    return WAIT;
}

static enum removal_progress go_forward(const struct removal_step *step, struct error *err) {
    struct node_removal *removal = step->removal;
    const char *reason = reason_to_stop(step);
    if (reason) return give_up_because(err, "%s", reason);
    if (removal->stage == REMOVAL_MARKING) return mark_node(step, err);
    if (removal->drained && must_queue(step)) {
        removal->drained = clock_now();
        return WAIT;
    }
    enum removal_progress progress = *removal->node ? drain(step, err) : GO_ON;
    if (progress != GO_ON) return progress;
    if (!removal->drained) removal->drained = clock_now();
    return must_queue(step) ? WAIT : remove_machine(step, err);
}

static void report(const struct removal_step *step, enum event_type type, const char *reason, const char *message) {
    const struct node_removal *removal = step->removal;
    const struct record node = {.namespace = "", .name = removal->node, .uid = removal->node_uid};
    if (*removal->node && step->removals->events)
        events_post(step->removals->events, &kube_nodes, &node, type, reason, "%s", message);
    else
        log_info("machine %s: %s", removal->machine_id, message);
}

static bool restore_node(const struct removal_step *step, bool *changed, struct error *err) {
    struct live_node node = {0};
    if (*step->removal->node && !live_node_read(step->removals->kube, step->arena, step->removal->node, &node, err))
        return false;
    if (bears_our_mark(step->removal, &node)) {
        node.object = node_unmark(step->removals->kube, step->arena, &node, err);
        if (!node.object) return false;
        *changed = true;
    }
    if (node.object) cache_note_write(step->removals->nodes, node.object);
    return true;
}

static bool conclude(const struct removal_step *step, struct error *err) {
    struct node_removal *removal = step->removal;
    struct machine_state state = {0};
    /* A machine that we never touched cannot go because of us, so its node is restored even with the provider down. */
    bool machine_at_stake = removal->drained || !removal->group_id;
    if (machine_at_stake &&
        !provider_inspect(step->removals->provider, step->arena, removal->machine_id, &state, err) &&
        err->kind != ERROR_USAGE)
        return false;
    removal->shrunk = state.going || (state.marked && state.live > state.size);
    if (state.going) {
        removal->stage = REMOVAL_OVER;
        report(step, EVENT_NORMAL, "ScaledDown", "its machine is being deleted");
        engine_count_decision("nodes", "remove");
    }
    if (removal->shrunk) return true;
    bool noteworthy = state.marked || removal->group_id; /* and not a mark that only a lagging cache showed */
    if (state.marked && !provider_unmark(step->removals->provider, &state, err)) return false;
    if (!restore_node(step, &noteworthy, err)) return false;
    removal->stage = REMOVAL_OVER;
    if (!noteworthy) return true;
    step->removals->timers->last_failure = clock_wall();
    report(step, EVENT_WARNING, "ScaleDownFailed",
           arena_printf(step->arena, "the removal is undone: %s", text_or(removal->failure, "its group grew again")));
    engine_count_decision("nodes", "undo");
    return true;
}

void removal_take_step(const struct removal_step *step) {
    struct node_removal *removal = step->removal;
    struct error err;
    if (removal->stage == REMOVAL_CONCLUDING) {
        if (!conclude(step, &err) && err.kind != ERROR_CONFLICT && err.kind != ERROR_STOPPED)
            once_warn(&removal->warning, "cannot conclude the removal of %s yet: %s", removal->machine_id, err.message);
        return;
    }
    enum removal_progress progress = go_forward(step, &err);
    if (progress == TRY_AGAIN) log_debug("removal of %s: %s", removal->machine_id, err.message);
    bool out_of_time = clock_now() - MAX(removal->started, removal->drained) >= step->settings->eviction_time;
    if (progress == GIVE_UP || (progress == TRY_AGAIN && out_of_time)) removal_give_up(removal, err.message);
}
