#include "vertical/recommender/survey.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/task.h"
#include "kube/label_index.h"
#include "model/sizing/estimate.h"

/* Each further worker costs a connection, which a few writes do not repay. */
enum { WRITES_PER_WORKER = 25 };

void survey_note_failure(struct survey *survey, const struct error *err) {
    /* A missing API is the mildest failure, and must not hide a worse one. */
    if (!survey->failure.kind || (survey->failure.kind == ERROR_NOT_FOUND && err->kind != ERROR_NOT_FOUND))
        survey->failure = *err;
}

static void resolve_target(struct survey *survey, struct served_vpa *served) {
    const struct vpa *vpa = served->vpa;
    if (*vpa->flaw) {
        served->unsupported = vpa->flaw;
        return;
    }
    struct error err = {0};
    struct workloads *workloads = survey->env->workloads;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &err);
    if (workload && workload->selector.matches_nothing) {
        error_fill(&err, ERROR_INVALID, "%s %s/%s has no pod selector", vpa->target.kind, vpa->meta.namespace,
                   vpa->target.name);
    } else if (workload && workloads_check_topmost(workloads, workload, &err)) {
        served->workload = workload;
        return;
    }
    record_release(workload);
    if (err.kind == ERROR_NOT_FOUND || err.kind == ERROR_INVALID)
        served->unsupported = arena_printf(&survey->arena, "Cannot read targetRef. Reason: %s", err.message);
    else
        survey_note_failure(survey, &err);
}

struct container_history *served_container(const struct survey *survey, const struct served_vpa *served,
                                           const char *name) {
    return vpa_history_container(served->history, name, survey->settings, survey->now);
}

struct memory_rules served_memory_rules(const struct survey *survey, const struct served_vpa *served,
                                        const char *container) {
    return memory_rules_for(survey->settings, container_policy_for(&served->vpa->policies, container));
}

static void mark_present(const struct survey *survey, const struct served_vpa *served,
                         const struct containers *containers) {
    VEC_EACH (container, containers) {
        if (container->role == CONTAINER_INIT) continue;
        struct container_history *history = served_container(survey, served, container->name);
        history->present = true;
        history->is_sidecar = container->role == CONTAINER_SIDECAR;
    }
}

static void take_roll(const struct survey *survey, const struct served_vpa *served) {
    /* A custom kind shows us no template, so with no pods either there is no telling, and its containers stand. */
    bool can_tell = !served->workload || served->workload->containers.len;
    SNAPSHOT_EACH (struct pod, pod, &served->pods) can_tell |= !pod_finished(pod);
    if (!can_tell) return;
    for (struct container_history *each = served->history->containers; each; each = each->next) each->present = false;
    SNAPSHOT_EACH (struct pod, pod, &served->pods)
        if (!pod_finished(pod)) mark_present(survey, served, &pod->containers);
    if (served->workload) mark_present(survey, served, &served->workload->containers);
}

void survey_take(struct survey *survey, struct cache *vpas, struct ledger *ledger) {
    ledger->surveyed_at = survey->now;
    survey->vpas = cache_snapshot(vpas, NULL);
    survey->served.items = ARENA_ARRAY(&survey->arena, struct served_vpa, survey->vpas.len);
    SNAPSHOT_EACH (struct vpa, vpa, &survey->vpas) {
        if (!vpa_is_served(vpa, survey->settings)) continue;
        struct served_vpa *served = &survey->served.items[survey->served.len++];
        served->vpa = vpa;
        served->history =
            ledger_open(ledger, vpa->meta.key, vpa->target.name, !vpa->status.containers.len, survey->now);
        resolve_target(survey, served);
    }
    if (!survey->served.len) return;

    struct arena index_arena = {0};
    survey->pods = cache_snapshot(survey->env->pods, NULL);
    struct label_index index = label_index_build(&index_arena, &survey->pods);
    VEC_EACH (served, &survey->served) {
        if (served->workload)
            served->pods =
                label_index_select(&index, &survey->arena, served->vpa->meta.namespace, &served->workload->selector);
        if (served->workload || served->unsupported) take_roll(survey, served);
        survey->pod_count += served->pods.len;
    }
    arena_release(&index_arena);
}

void survey_release(struct survey *survey) {
    VEC_EACH (served, &survey->served) record_release(served->workload);
    snapshot_release(&survey->vpas);
    snapshot_release(&survey->pods);
    arena_release(&survey->arena);
}

static int compare_to_served(const void *key, const void *served) {
    return strcmp(key, ((const struct served_vpa *)served)->vpa->meta.key);
}

struct served_vpa *survey_find(const struct survey *survey, const char *namespace, const char *name) {
    const struct vpa *vpa = snapshot_find(&survey->vpas, namespace, name);
    if (!vpa) return NULL;
    return bsearch(vpa->meta.key, survey->served.items, survey->served.len, sizeof(struct served_vpa),
                   compare_to_served);
}

bool survey_scope(const struct survey *survey, bool (*test)(const struct served_vpa *), const char **namespace) {
    bool found = false;
    VEC_EACH (served, &survey->served) {
        if (!test(served)) continue;
        const char *own = served->vpa->meta.namespace;
        *namespace = !found || text_equal(*namespace, own) ? own : NULL;
        found = true;
    }
    return found;
}

static bool pod_is_gone(const char *pod, const void *context) {
    const struct served_vpa *served = context;
    return !snapshot_find(&served->pods, served->vpa->meta.namespace, pod);
}

void survey_tidy(const struct survey *survey) {
    VEC_EACH (served, &survey->served) {
        if (!served->workload) continue;
        for (struct container_history *next, *container = served->history->containers; container; container = next) {
            next = container->next;
            struct memory_rules rules = served_memory_rules(survey, served, container->name);
            container_history_forget_pods(container, pod_is_gone, served);
            if (!container->pods.len && container_history_expired(container, &rules, survey->now))
                vpa_history_drop(served->history, container);
        }
    }
}

struct batch {
    struct survey *survey;
    survey_writer *write;
    void *context;
    _Atomic int64_t deadline;
    pthread_mutex_t lock;
};

static void write_one(void *context, size_t index) {
    struct batch *batch = context;
    if (clock_now() >= batch->deadline) return;
    struct arena arena = {0};
    struct error err = {0};
    if (!batch->write(batch->context, index, &arena, &err)) {
        bool hopeless = err.kind == ERROR_NETWORK || err.kind == ERROR_TIMEOUT || err.kind == ERROR_STOPPED ||
                        err.kind == ERROR_UNAUTHORIZED || err.kind == ERROR_NOT_FOUND || err.kind == ERROR_BUSY;
        if (hopeless) batch->deadline = 0;
        pthread_mutex_lock(&batch->lock);
        survey_note_failure(batch->survey, &err);
        pthread_mutex_unlock(&batch->lock);
    }
    arena_release(&arena);
}

void survey_write_all(struct survey *survey, size_t count, int64_t deadline, survey_writer *write, void *context) {
    struct batch batch = {survey, write, context, deadline, PTHREAD_MUTEX_INITIALIZER};
    task_parallel(count, MIN((size_t)survey->settings->update_workers, 1 + count / WRITES_PER_WORKER), write_one,
                  &batch);
}
