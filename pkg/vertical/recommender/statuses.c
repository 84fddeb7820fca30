#include "vertical/recommender/statuses.h"

#include "base/log.h"
#include "base/timestamp.h"
#include "engine/published_advice.h"
#include "model/sizing/vpa_status.h"
#include "json/writer.h"

#define STATUS_LIFETIME TIME_HOUR
/* A pass writes this many of the statuses that can wait, or one in so many of all, whichever is more. */
enum { LEAST_UNHURRIED_WRITES = 100, UNHURRIED_PASSES = 20 };

enum urgency { NOT_DUE, CAN_WAIT, DUE_NOW };
typedef VEC(struct served_vpa *) served_list;

struct due_statuses {
    const struct vpa_pass *pass;
    struct cache *vpas;
    served_list served;
};

static struct vpa_status decide(struct arena *arena, const struct vpa_pass *pass, const struct served_vpa *served) {
    struct vpa_facts facts = {.usage = usage_facts(&served->usage, pass->settings, pass->clock.now),
                              .unsupported = served->unsupported};
    SNAPSHOT_EACH (struct pod, pod, &served->usage.pods) facts.has_pods |= pod->phase != POD_PENDING;
    return vpa_status_decide(arena, &facts, pass->wall_time);
}

/* Without its target or its past, an answer could only be a wrong one. */
static bool can_answer(const struct served_vpa *served) {
    return (served->usage.workload || served->unsupported) && (served->stored->loaded || served->stored->started_blank);
}

static enum urgency urgency_of(struct arena *scratch, const struct vpa_pass *pass, const struct served_vpa *served,
                               bool exact) {
    const struct vpa_history *history = served->stored;
    if (history->held_back || !can_answer(served)) return NOT_DUE;
    const struct vpa_status *stored = &served->usage.vpa->status, wanted = decide(scratch, pass, served);
    enum status_change change = vpa_status_compare(stored, &wanted);
    if (change == STATUS_SAME) return NOT_DUE;
    if (exact) return DUE_NOW;
    bool is_old = !history->status_written_at || pass->now - history->status_written_at >= STATUS_LIFETIME;
    if (change == STATUS_DRIFTED && !is_old) return NOT_DUE;
    return vpa_status_only_narrows(stored, &wanted) && !pass->env->once ? CAN_WAIT : DUE_NOW;
}

static int stalest_first(const void *a, const void *b) {
    int64_t first = (*(const struct served_vpa *const *)a)->stored->status_written_at;
    int64_t second = (*(const struct served_vpa *const *)b)->stored->status_written_at;
    return (first > second) - (first < second);
}

static void add_target_move(struct buf *out, const struct recommendation *before, const struct recommendation *after,
                            enum resource resource) {
    static const char *const limits[] = {[LIMITED_BY_NOTHING] = "",
                                         [LIMITED_BY_FLOOR] = " (the floor)",
                                         [LIMITED_BY_MIN_ALLOWED] = " (minAllowed)",
                                         [LIMITED_BY_MAX_ALLOWED] = " (maxAllowed)"};
    int64_t from = before ? before->amounts[ESTIMATE_TARGET][resource] : AMOUNT_UNSET,
            to = after->amounts[ESTIMATE_TARGET][resource];
    if (from == to || to == AMOUNT_UNSET) return;
    buf_separate(out, ", ");
    buf_printf(out, "%s ", resource_name(resource));
    if (from != AMOUNT_UNSET) buf_printf(out, "%s -> ", amount_rounded_text(resource, from).text);
    buf_printf(out, "%s%s", amount_rounded_text(resource, to).text, limits[after->limited_by[resource]]);
}

static void log_moved_targets(const struct served_vpa *served, const struct vpa_status *status) {
    HISTORY_EACH (each, served->usage.history) {
        const struct recommendation *after = recommendations_find(&status->containers, each->name);
        if (!after) continue;
        struct buf moves = {0};
        RESOURCE_EACH (r)
            add_target_move(&moves, recommendations_find(&served->usage.vpa->status.containers, each->name), after, r);
        const struct aggregate *usage = &each->aggregate;
        if (moves.len)
            log_info("VPA %s: container %s: %s, from %ld sample%s over %s", served->usage.vpa->meta.key, each->name,
                     moves.ptr, usage->count, plural(usage->count), age_text(usage->last - usage->first).text);
        buf_release(&moves);
    }
}

static bool write_status(void *context, size_t index, struct arena *arena, struct error *err) {
    const struct due_statuses *due = context;
    struct served_vpa *served = due->served.items[index];
    const struct record *meta = &served->usage.vpa->meta;
    struct vpa_status status = decide(arena, due->pass, served);
    struct buf patch = {0};
    json_write(&patch, "[{'op':'add','path':'/status','value':");
    vpa_status_write(&patch, &status);
    json_write(&patch, "}]");
    const struct json *reply =
        kube_patch(due->pass->env->kube, arena, kube_path(arena, &kube_vpas, meta->namespace, meta->name, "status"),
                   KUBE_JSON_PATCH, arena_take(arena, &patch), err);
    if (!reply) return err->kind == ERROR_NOT_FOUND;
    cache_note_write(due->vpas, reply);
    served->stored->status_written_at = due->pass->now;
    log_moved_targets(served, &status);
    vpa_pass_renew(served, due->vpas);
    engine_count_decision("vertical", "status_written");
    return true;
}

void statuses_write(struct vpa_pass *pass, struct cache *vpas, bool exact) {
    struct due_statuses due = {.pass = pass, .vpas = vpas};
    struct arena scratch = {0};
    served_list unhurried = {0};
    VEC_EACH (served, &pass->served) {
        enum urgency urgency = urgency_of(&scratch, pass, served, exact);
        served_list *list = urgency == DUE_NOW ? &due.served : &unhurried;
        if (urgency != NOT_DUE) *VEC_PUSH(&pass->arena, list) = served;
        arena_reset(&scratch);
    }
    arena_release(&scratch);
    VEC_SORT(&unhurried, stalest_first);
    unhurried.len = MIN(unhurried.len, MAX((size_t)LEAST_UNHURRIED_WRITES, pass->served.len / UNHURRIED_PASSES));
    VEC_EACH (served, &unhurried) *VEC_PUSH(&pass->arena, &due.served) = *served;
    vpa_pass_write_all(pass, due.served.len, TIME_NEVER, write_status, &due);
}

static void add_advice(struct published_advice *all, const struct vpa_pass *pass, const struct served_vpa *served,
                       bool is_in_force) {
    struct advice_facts facts = usage_facts(&served->usage, pass->settings, pass->clock.now);
    HISTORY_EACH (container, facts.history) {
        if (!container->present || !history_has_samples(container)) continue;
        struct advice advice = advice_for(&facts, container);
        published_advice_add(all, facts.vpa,
                             (struct container_advice){.recommendation = advice.recommendation,
                                                       .evidence = advice.evidence,
                                                       .kill_level = advice.worst_kill.amount,
                                                       .thin = advice.thin || !served->stored->loaded,
                                                       .is_in_force = is_in_force});
    }
}

void statuses_publish(const struct vpa_pass *pass, bool may_write) {
    struct published_advice *all = published_advice_begin();
    if (list_contains(pass->settings->engines, "resize"))
        VEC_EACH (served, &pass->served)
            if (can_answer(served)) add_advice(all, pass, served, may_write && !served->stored->held_back);
    published_advice_commit(all);
}
