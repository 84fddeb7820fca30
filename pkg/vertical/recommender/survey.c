#include "vertical/recommender/survey.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/task.h"
#include "kube/label_index.h"

/* Each further worker costs a connection, which a few writes do not repay. */
enum { WRITES_PER_WORKER = 25 };

void survey_note_failure(struct survey *survey, const struct error *err) {
    /* A missing API is the mildest failure, and must not hide a worse one. */
    if (!survey->failure.kind || (survey->failure.kind == ERROR_NOT_FOUND && err->kind != ERROR_NOT_FOUND))
        survey->failure = *err;
}

static void resolve_target(struct survey *survey, struct subject *subject) {
    const struct vpa *vpa = subject->vpa;
    if (*vpa->flaw) {
        subject->unsupported = vpa->flaw;
        return;
    }
    struct error err = {0};
    struct workloads *workloads = survey->env->workloads;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &err);
    if (workload && workload->selector.matches_nothing) {
        error_fill(&err, ERROR_INVALID, "%s %s/%s has no pod selector", vpa->target.kind, vpa->meta.namespace,
                   vpa->target.name);
    } else if (workload && workloads_check_topmost(workloads, workload, &err)) {
        subject->workload = workload;
        return;
    }
    record_release(workload);
    if (err.kind == ERROR_NOT_FOUND || err.kind == ERROR_INVALID)
        subject->unsupported = arena_printf(&survey->arena, "Cannot read targetRef. Reason: %s", err.message);
    else
        survey_note_failure(survey, &err);
}

struct container_history *subject_container(const struct survey *survey, const struct subject *subject,
                                            const char *name) {
    return vpa_history_container(subject->history, name, survey->settings, survey->now);
}

struct memory_rules subject_memory_rules(const struct survey *survey, const struct subject *subject,
                                         const char *container) {
    return memory_rules_for(survey->settings, container_policy_for(&subject->vpa->policies, container));
}

static void mark_present(const struct survey *survey, const struct subject *subject,
                         const struct containers *containers) {
    VEC_EACH (container, containers) {
        if (container->role == CONTAINER_INIT) continue;
        struct container_history *history = subject_container(survey, subject, container->name);
        history->present = true;
        history->is_sidecar = container->role == CONTAINER_SIDECAR;
    }
}

static void take_roll(const struct survey *survey, const struct subject *subject) {
    /* A custom kind shows us no template, so with no pods either there is no telling, and its containers stand. */
    bool can_tell = !subject->workload || subject->workload->containers.len;
    SNAPSHOT_EACH (struct pod, pod, &subject->pods) can_tell |= !pod_finished(pod);
    if (!can_tell) return;
    for (struct container_history *each = subject->history->containers; each; each = each->next) each->present = false;
    SNAPSHOT_EACH (struct pod, pod, &subject->pods)
        if (!pod_finished(pod)) mark_present(survey, subject, &pod->containers);
    if (subject->workload) mark_present(survey, subject, &subject->workload->containers);
}

void survey_take(struct survey *survey, struct cache *vpas, struct ledger *ledger) {
    ledger->surveyed_at = survey->now;
    survey->vpas = cache_snapshot(vpas, NULL);
    survey->subjects.items = ARENA_ARRAY(&survey->arena, struct subject, survey->vpas.len);
    SNAPSHOT_EACH (struct vpa, vpa, &survey->vpas) {
        if (!vpa_is_served(vpa, survey->settings)) continue;
        struct subject *subject = &survey->subjects.items[survey->subjects.len++];
        subject->vpa = vpa;
        subject->history =
            ledger_open(ledger, vpa->meta.key, vpa->target.name, !vpa->status.containers.len, survey->now);
        resolve_target(survey, subject);
    }
    if (!survey->subjects.len) return;

    struct arena index_arena = {0};
    survey->pods = cache_snapshot(survey->env->pods, NULL);
    struct label_index index = label_index_build(&index_arena, &survey->pods);
    VEC_EACH (subject, &survey->subjects) {
        if (subject->workload)
            subject->pods =
                label_index_select(&index, &survey->arena, subject->vpa->meta.namespace, &subject->workload->selector);
        if (subject->workload || subject->unsupported) take_roll(survey, subject);
        survey->pod_count += subject->pods.len;
    }
    arena_release(&index_arena);
}

void survey_release(struct survey *survey) {
    VEC_EACH (subject, &survey->subjects) record_release(subject->workload);
    snapshot_release(&survey->vpas);
    snapshot_release(&survey->pods);
    arena_release(&survey->arena);
}

static int compare_to_subject(const void *key, const void *subject) {
    return strcmp(key, ((const struct subject *)subject)->vpa->meta.key);
}

struct subject *survey_find(const struct survey *survey, const char *namespace, const char *name) {
    const struct vpa *vpa = snapshot_find(&survey->vpas, namespace, name);
    if (!vpa) return NULL;
    return bsearch(vpa->meta.key, survey->subjects.items, survey->subjects.len, sizeof(struct subject),
                   compare_to_subject);
}

bool survey_scope(const struct survey *survey, bool (*test)(const struct subject *), const char **namespace) {
    bool found = false;
    VEC_EACH (subject, &survey->subjects) {
        if (!test(subject)) continue;
        const char *own = subject->vpa->meta.namespace;
        *namespace = !found || text_equal(*namespace, own) ? own : NULL;
        found = true;
    }
    return found;
}

static bool pod_is_gone(const char *pod, const void *context) {
    const struct subject *subject = context;
    return !snapshot_find(&subject->pods, subject->vpa->meta.namespace, pod);
}

void survey_tidy(const struct survey *survey) {
    VEC_EACH (subject, &survey->subjects) {
        if (!subject->workload) continue;
        for (struct container_history *next, *container = subject->history->containers; container; container = next) {
            next = container->next;
            struct memory_rules rules = subject_memory_rules(survey, subject, container->name);
            container_history_forget_pods(container, pod_is_gone, subject);
            if (!container->pods.len && container_history_expired(container, &rules, survey->now))
                vpa_history_drop(subject->history, container);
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
