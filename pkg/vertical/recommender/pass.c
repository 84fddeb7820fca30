#include "vertical/recommender/pass.h"

#include <pthread.h>

#include "base/clock.h"
#include "engine/workqueue.h"

/* Each further worker costs a connection, which a few writes do not repay. */
enum { WRITES_PER_WORKER = 25 };

void vpa_pass_fail(struct vpa_pass *pass, const struct error *err) {
    /* A missing API is the mildest failure, and must not hide a worse one. */
    if (!pass->failure.kind || (pass->failure.kind == ERROR_NOT_FOUND && err->kind != ERROR_NOT_FOUND))
        pass->failure = *err;
}

static void resolve_target(struct vpa_pass *pass, struct served_vpa *served) {
    const struct vpa *vpa = served->usage.vpa;
    if (*vpa->problem) {
        served->unsupported = arena_text(&pass->arena, vpa->problem);
        return;
    }
    struct error err = {0};
    struct workloads *workloads = pass->env->workloads;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &err);
    if (workload && workloads_check_topmost(workloads, workload, &err)) {
        if (!workload->selector.matches_nothing) {
            served->usage.workload = workload;
            return;
        }
        error_fill(&err, ERROR_INVALID, "%s %s/%s has no pod selector", vpa->target.kind, vpa->meta.namespace,
                   vpa->target.name);
    }
    record_release(workload);
    if (err.kind == ERROR_NOT_FOUND || err.kind == ERROR_INVALID)
        served->unsupported = arena_printf(&pass->arena, "Cannot read targetRef. Reason: %s", err.message);
    else
        vpa_pass_fail(pass, &err);
}

static void mark_present(const struct vpa_pass *pass, const struct workload_usage *usage) {
    /* A custom kind may show no template. With no pods either there is no telling, and its containers stand. */
    bool can_tell = !usage->workload || usage->workload->containers.len;
    SNAPSHOT_EACH (struct pod, pod, &usage->pods) can_tell |= !pod_finished(pod);
    if (!can_tell) return;
    HISTORY_EACH (container, usage->history) container->present = false;
    SNAPSHOT_EACH (struct pod, pod, &usage->pods)
        if (!pod_finished(pod)) history_mark_present(usage->history, &pod->containers, pass->settings);
    if (usage->workload) history_mark_present(usage->history, &usage->workload->containers, pass->settings);
}

static void borrow_from(struct workload_usage *usage, const struct vpa *vpa) {
    usage->vpa = vpa;
    usage->namespace = vpa->meta.namespace;
    usage->kind = vpa->target.kind;
    usage->name = vpa->target.name;
}

static void serve(struct vpa_pass *pass, const struct record **held, struct history_store *store) {
    const struct vpa *vpa = (const struct vpa *)*held;
    struct vpa_history *stored = history_store_open(store, vpa->meta.key, !vpa->status.containers.len, pass->now);
    struct served_vpa *served = &pass->served.items[pass->served.len++];
    *served = (struct served_vpa){.usage = {.history = &stored->current.usage}, .stored = stored, .held = held};
    borrow_from(&served->usage, vpa);
    resolve_target(pass, served);
    /* The checkpoints hold the former target's past, but Prometheus has the new one's. */
    if (served->usage.workload && vpa_history_retarget(stored, vpa->target.name))
        stored->loaded = !text_equal(pass->settings->storage, "prometheus");
}

static void find_twins(struct vpa_pass *pass) {
    struct arena scratch = {0};
    struct map by_target = {0};
    VEC_EACH (served, &pass->served) {
        const struct vpa *vpa = served->usage.vpa;
        const char *key = target_ref_key(&scratch, vpa->meta.namespace, &vpa->target);
        const struct vpa *twin = map_get(&by_target, key);
        if (twin)
            served->twin = arena_text(&pass->arena, twin->meta.name);
        else
            map_put(&by_target, key, (void *)vpa);
    }
    map_release(&by_target);
    arena_release(&scratch);
}

void vpa_pass_observe(struct vpa_pass *pass, struct cache *vpas, struct history_store *store) {
    store->passed_at = pass->now;
    pass->vpas = cache_snapshot(vpas, NULL);
    pass->served.items = ARENA_ARRAY(&pass->arena, struct served_vpa, pass->vpas.len);
    VEC_EACH (held, &pass->vpas)
        if (vpa_is_served((const struct vpa *)*held, pass->settings)) serve(pass, held, store);
    find_twins(pass);
    pass->pods = cache_snapshot(pass->env->pods, NULL);
    pass->owners = owners_open(pass->env->workloads, &pass->pods);
    VEC_EACH (served, &pass->served) {
        if (served->usage.workload) served->usage.pods = owners_pods(pass->owners, served->usage.workload);
        if (served->usage.workload || served->unsupported) mark_present(pass, &served->usage);
        pass->pod_count += served->usage.pods.len;
        const struct served_vpa *next = served + 1, *end = pass->served.items + pass->served.len;
        if (next == end || !text_equal(next->usage.namespace, served->usage.namespace)) owners_trim(pass->owners);
    }
}

void vpa_pass_renew(struct served_vpa *served, struct cache *vpas) {
    const struct record *old = *served->held, *latest = cache_get(vpas, old->namespace, old->name);
    if (!latest || !text_equal(latest->uid, old->uid) || latest->generation != old->generation) {
        record_release(latest);
        return;
    }
    *served->held = latest;
    borrow_from(&served->usage, (const struct vpa *)latest);
    record_release(old);
}

void vpa_pass_release(struct vpa_pass *pass) {
    VEC_EACH (served, &pass->served) record_release(served->usage.workload);
    owners_close(pass->owners);
    snapshot_release(&pass->vpas);
    snapshot_release(&pass->pods);
    arena_release(&pass->arena);
}

static int compare_to_served(const void *key, const void *served) {
    return strcmp(key, ((const struct served_vpa *)served)->usage.vpa->meta.key);
}

struct served_vpa *vpa_pass_find(const struct vpa_pass *pass, const char *namespace, const char *name) {
    const struct vpa *vpa = snapshot_find(&pass->vpas, namespace, name);
    if (!vpa) return NULL;
    return bsearch(vpa->meta.key, pass->served.items, pass->served.len, sizeof(struct served_vpa), compare_to_served);
}

static bool pod_is_gone(const char *pod, const void *context) {
    const struct served_vpa *served = context;
    return !snapshot_find(&served->usage.pods, served->usage.vpa->meta.namespace, pod);
}

void vpa_pass_tidy(const struct vpa_pass *pass) {
    VEC_EACH (served, &pass->served) {
        if (!served->usage.workload) continue;
        struct workload_history *history = served->usage.history;
        for (struct container_history *next, *container = history->containers; container; container = next) {
            next = container->next;
            if (!container->created_at) container->created_at = pass->now;
            history_forget_pods(container, pod_is_gone, served);
            const struct container_policy *policy = advice_policy(served->usage.vpa, container->name);
            history_trim(container, pass->settings, policy);
            if (container->pods.len) continue;
            struct memory_rules rules = memory_rules_for(pass->settings, policy);
            if (container_history_expired(container, &rules, pass->now)) history_drop(history, container);
        }
    }
}

struct write_batch {
    struct vpa_pass *pass;
    vpa_pass_writer *write;
    void *context;
    _Atomic int64_t deadline;
    pthread_mutex_t lock;
};

static void write_one(void *context, size_t index) {
    struct write_batch *batch = context;
    if (clock_now() >= batch->deadline) return;
    struct arena arena = {0};
    struct error err = {0};
    if (!batch->write(batch->context, index, &arena, &err)) {
        bool hopeless = err.kind == ERROR_NETWORK || err.kind == ERROR_TIMEOUT || err.kind == ERROR_STOPPED ||
                        err.kind == ERROR_UNAUTHORIZED || err.kind == ERROR_NOT_FOUND || err.kind == ERROR_BUSY;
        if (hopeless) batch->deadline = 0;
        pthread_mutex_lock(&batch->lock);
        vpa_pass_fail(batch->pass, &err);
        pthread_mutex_unlock(&batch->lock);
    }
    arena_release(&arena);
}

void vpa_pass_write_all(struct vpa_pass *pass, size_t count, int64_t deadline, vpa_pass_writer *write, void *context) {
    struct write_batch batch = {
        .pass = pass, .write = write, .context = context, .deadline = deadline, .lock = PTHREAD_MUTEX_INITIALIZER};
    workqueue_for_each(count, MIN((size_t)pass->settings->update_workers, 1 + count / WRITES_PER_WORKER), write_one,
                       &batch);
}
