#include "horizontal/asleep.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/once.h"
#include "wake/wake_up.h"
#include "json/writer.h"

/* The memory has to fit in a ConfigMap. A key has room for the longest names that Kubernetes allows. */
enum { MAX_PUBLISHED = 1000, KEY_BYTES = 640, WAKING_WORKERS = 16 };
#define PUBLISH_INTERVAL TIME_SECOND
#define RETRY_DELAY (2 * TIME_SECOND)

struct sleeper {
    char *entry;    /* JSON, as in the memory */
    uint64_t state; /* a hash of the target's uid and generation at zero; 0 until it has been seen there */
    bool has_route; /* an EndpointSlice names it too, so it is the first to be left out of a full memory */
    bool confirmed; /* this process knows that it sleeps; if not, it is woken only if it has not been edited since */
    bool abandoned;
    struct once warning;
    char key[];
};

/* The target is part of the key, because a policy may be made again for another workload. */
struct sleeper_key {
    char text[KEY_BYTES];
};

static struct sleeper_key key_of(const char *namespace, const char *policy, const struct target_ref *target) {
    struct sleeper_key key;
    snprintf(key.text, sizeof key.text, "%s/%s/%s/%s", namespace, policy, target->kind, target->name);
    return key;
}

static struct sleeper *find(const struct asleep *asleep, const struct scale_policy *policy) {
    return map_get(&asleep->sleepers, key_of(policy->meta.namespace, policy->meta.name, &policy->target).text);
}

static bool free_sleeper(void *value, UNUSED void *context) {
    free(((struct sleeper *)value)->entry);
    free(value);
    return true;
}

static void drop(struct asleep *asleep, struct sleeper *sleeper) {
    if (!sleeper) return;
    asleep->changed |= sleeper->state != 0;
    free_sleeper(map_remove(&asleep->sleepers, sleeper->key), NULL);
}

static uint64_t state_of(const struct record *at_zero) {
    return at_zero ? str_hash(str_of(at_zero->uid)) + (uint64_t)at_zero->generation : 0;
}

static struct sleeper *put(struct asleep *asleep, const char *namespace, const char *policy,
                           const struct target_ref *target, const struct record *at_zero) {
    const struct sleeper_key key = key_of(namespace, policy, target);
    drop(asleep, map_get(&asleep->sleepers, key.text));
    struct buf entry = {0};
    json_write(&entry, "{'namespace':%s,'policy':%s,'apiVersion':%s,'kind':%s,'name':%s", namespace, policy,
               target->api_version, target->kind, target->name);
    if (at_zero) json_write(&entry, "'uid':%s,'generation':%ld", at_zero->uid, at_zero->generation);
    json_write(&entry, "}");
    struct sleeper *sleeper = HEAP_NEW_NAMED(struct sleeper, key, key.text);
    sleeper->entry = heap_copy(entry.ptr);
    sleeper->state = state_of(at_zero);
    buf_release(&entry);
    map_put(&asleep->sleepers, sleeper->key, sleeper);
    asleep->changed |= at_zero != NULL;
    return sleeper;
}

void asleep_decode(struct asleep *asleep, const char *memory, const char *namespace) {
    struct arena arena = {0};
    struct error malformed;
    const struct json *entries = json_parse(&arena, str_of(memory), &malformed);
    JSON_EACH (entry, entries) {
        if (namespace && !text_equal(json_text(entry, "namespace"), namespace)) continue;
        const struct target_ref target = target_ref_decode(&arena, entry);
        const struct record at_zero = {.uid = json_text(entry, "uid"), .generation = json_int(entry, "generation", 0)};
        put(asleep, json_text(entry, "namespace"), json_text(entry, "policy"), &target, &at_zero)->abandoned = true;
    }
    arena_release(&arena);
}

static size_t encode_some(struct asleep *asleep, bool with_routes, size_t room) {
    MAP_EACH (slot, &asleep->sleepers) {
        const struct sleeper *sleeper = slot->value;
        if (!room || !sleeper->state || sleeper->has_route != with_routes) continue;
        json_write_raw(&asleep->memory, sleeper->entry);
        room--;
    }
    return room;
}

const char *asleep_encode(struct asleep *asleep) {
    buf_truncate(&asleep->memory, 0);
    json_write(&asleep->memory, "[");
    encode_some(asleep, true, encode_some(asleep, false, MAX_PUBLISHED));
    json_write(&asleep->memory, "]");
    return buf_text(&asleep->memory);
}

void asleep_claim(struct asleep *asleep, const struct scale_policy *policy) {
    struct sleeper *sleeper = find(asleep, policy);
    bool marked = policy_status_is_asleep(&policy->status);
    if (!sleeper && marked) sleeper = put(asleep, policy->meta.namespace, policy->meta.name, &policy->target, NULL);
    if (!sleeper) return;
    sleeper->abandoned = false;
    sleeper->confirmed |= marked;
}

void asleep_set(struct asleep *asleep, const struct scale_policy *policy, const struct workload *target) {
    struct sleeper *sleeper = find(asleep, policy);
    if (!target) {
        if (sleeper && !sleeper->abandoned) drop(asleep, sleeper);
        return;
    }
    const struct record *at_zero = target->replicas == 0 ? &target->meta : NULL;
    const struct target_ref reference = wake_up_target(target->resource, target->meta.name);
    if (!sleeper || sleeper->state != state_of(at_zero))
        sleeper = put(asleep, policy->meta.namespace, policy->meta.name, &reference, at_zero);
    sleeper->has_route = !text_empty(policy->wake_service);
    sleeper->confirmed = true;
    sleeper->abandoned = false;
}

bool asleep_has(const struct asleep *asleep, const struct scale_policy *policy) {
    const struct sleeper *sleeper = find(asleep, policy);
    return sleeper && sleeper->confirmed;
}

void asleep_abandon(struct asleep *asleep, const struct scale_policy *policy) {
    struct sleeper *sleeper = find(asleep, policy);
    if (!sleeper) return;
    sleeper->abandoned = true;
    asleep->wake_at = 0;
}

struct wake_job {
    struct job job;
    struct asleep *asleep;
    struct kube *kube;
    struct workloads *workloads; /* if set, the workload is first checked for edits */
    bool retries;
    struct sleeper_key key;
    char entry[];
};

static bool run_wake(struct job *base, struct error *err) {
    const struct wake_job *job = (struct wake_job *)base;
    struct arena arena = {0};
    const struct json *entry = json_parse(&arena, str_of(job->entry), err);
    const struct wake_up request = {.namespace = json_text(entry, "namespace"),
                                    .target = target_ref_decode(&arena, entry),
                                    .why = WAKE_UP_STRANDED,
                                    .retries = job->retries};
    bool ok = true, sleeps = true;
    if (job->workloads && json_get(entry, "uid")) {
        /* A workload that has been edited since is at zero by somebody else's choice. */
        const struct workload *found = workloads_find(job->workloads, request.namespace, &request.target, err);
        ok = found || err->kind == ERROR_NOT_FOUND || err->kind == ERROR_INVALID;
        sleeps = found && text_equal(found->meta.uid, json_text(entry, "uid")) &&
                 found->meta.generation == json_int(entry, "generation", 0);
        record_release(found);
    }
    if (sleeps) ok = wake_up(job->kube, &request, err);
    arena_release(&arena);
    return ok;
}

static void finish_wake(struct job *base) {
    struct wake_job *job = (struct wake_job *)base;
    struct asleep *asleep = job->asleep;
    struct sleeper *sleeper = map_get(&asleep->sleepers, job->key.text);
    asleep->jobs_out--;
    if (!sleeper || !sleeper->abandoned || base->err.kind == ERROR_STOPPED) return;
    if (base->ok) {
        if (text_equal(sleeper->entry, job->entry)) drop(asleep, sleeper);
        return;
    }
    sleeper->confirmed = false;
    asleep->wake_at = MIN(asleep->wake_at, clock_now() + RETRY_DELAY);
    once_warn(&sleeper->warning, "the target of a deleted ScalePolicy is still at zero replicas (%s): %s", sleeper->key,
              base->err.message);
}

int64_t asleep_wake_abandoned(struct asleep *asleep, const struct engine_env *env, struct workqueue *workqueue,
                              size_t queue) {
    if (asleep->jobs_out) return TIME_NEVER;
    if (clock_now() < asleep->wake_at) return asleep->wake_at;
    MAP_EACH (slot, &asleep->sleepers) {
        const struct sleeper *sleeper = slot->value;
        if (!sleeper->abandoned) continue;
        struct wake_job *job = HEAP_NEW_NAMED(struct wake_job, entry, sleeper->entry);
        job->job = (struct job){.run = run_wake, .finish = finish_wake};
        job->asleep = asleep;
        job->kube = env->kube;
        job->workloads = sleeper->confirmed ? NULL : env->workloads;
        memcpy(job->key.text, sleeper->key, strlen(sleeper->key));
        asleep->jobs_out++;
        workqueue_add(workqueue, queue, &job->job);
    }
    return asleep->wake_at = TIME_NEVER;
}

void asleep_publish(struct asleep *asleep, struct pass *pass) {
    int64_t now = clock_now();
    if (asleep->changed && now >= asleep->publish_at) {
        pass->memory = asleep_encode(asleep);
        asleep->changed = false;
        asleep->publish_at = now + PUBLISH_INTERVAL;
    }
    if (asleep->changed) pass->next = MIN(pass->next, asleep->publish_at);
}

static void run_wake_at(void *context, size_t index) {
    struct job *job = ((struct job **)context)[index];
    job->ok = run_wake(job, &job->err);
}

bool asleep_wake_all(const struct asleep *asleep, struct kube *kube, struct error *err) {
    struct arena arena = {0};
    VEC(struct job *) jobs = {0};
    MAP_EACH (slot, &asleep->sleepers) {
        const struct sleeper *sleeper = slot->value;
        if (!sleeper->confirmed) continue;
        struct wake_job *job = HEAP_NEW_NAMED(struct wake_job, entry, sleeper->entry);
        job->kube = kube;
        job->retries = true;
        *VEC_PUSH(&arena, &jobs) = &job->job;
    }
    workqueue_for_each(jobs.len, WAKING_WORKERS, run_wake_at, (void *)jobs.items);
    bool ok = true;
    VEC_EACH (job, &jobs) {
        if (!(*job)->ok && !ok) log_error("%s", err->message);
        if (!(*job)->ok) *err = (*job)->err;
        ok = ok && (*job)->ok;
        free(*job);
    }
    arena_release(&arena);
    return ok;
}

void asleep_release(struct asleep *asleep) {
    map_drop_if(&asleep->sleepers, free_sleeper, NULL);
    map_release(&asleep->sleepers);
    buf_release(&asleep->memory);
}
