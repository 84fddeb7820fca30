#include "horizontal/roster.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/published_state.h"
#include "horizontal/sleepers.h"
#include "json/writer.h"

/* It has to fit in a ConfigMap. */
enum { MAX_ENTRIES = 1000 };
#define ENCODE_INTERVAL TIME_SECOND
#define CHECK_DELAY (2 * TIME_SECOND)

struct entry {
    char *key, *text; /* the text is JSON */
    uint64_t complaint;
};

static bool free_entry(void *value, UNUSED void *context) {
    struct entry *entry = value;
    free(entry->key);
    free(entry->text);
    free(entry);
    return true;
}

/* NULL removes it. */
static void set_entry(struct roster *roster, const char *key, const char *text) {
    struct entry *entry = map_get(&roster->entries, key);
    if (entry ? text && text_equal(entry->text, text) : !text || roster->entries.len >= MAX_ENTRIES) return;
    roster->changed = true;
    if (entry) free_entry(map_remove(&roster->entries, key), NULL);
    if (!text) return;
    entry = HEAP_NEW(struct entry);
    *entry = (struct entry){heap_copy(key), heap_copy(text)};
    map_put(&roster->entries, entry->key, entry);
}

bool roster_inherit(struct roster *roster, const struct engine_env *env, struct error *err) {
    struct arena arena = {0};
    struct controller_state predecessor;
    struct error malformed;
    bool ok = controller_state_read(env->kube, &arena, env->configmap, &predecessor, err);
    const char *memory = ok ? controller_state_memory(&predecessor, "horizontal") : "";
    const struct json *entries = json_parse(&arena, str_of(memory), &malformed);
    JSON_EACH (entry, entries) {
        const char *namespace = json_text(entry, "namespace");
        if (!env->namespace || text_equal(namespace, env->namespace))
            set_entry(roster, arena_printf(&arena, "%s/%s", namespace, json_text(entry, "policy")),
                      json_format(&arena, "%p", entry));
    }
    arena_release(&arena);
    return ok;
}

void roster_note_review(struct roster *roster, const struct policy *policy, const struct review *review) {
    const struct workload *target = review->target;
    struct buf text = {0};
    if (review->in_force && review->mode == MODE_LOAD && !review->rules.needs_route && target->replicas == 0)
        json_write(&text, "{'namespace':%s,'policy':%s,'apiVersion':%s,'kind':%s,'name':%s,'uid':%s,'generation':%ld}",
                   policy->meta.namespace, policy->meta.name, target->resource->api_version, target->resource->kind,
                   target->meta.name, target->meta.uid, target->meta.generation);
    set_entry(roster, policy->meta.key, text.ptr);
    buf_release(&text);
}

void roster_note_removal(struct roster *roster, int64_t now) {
    if (roster->entries.len) roster->check_at = MIN(roster->check_at, now + CHECK_DELAY);
}

struct raise_job {
    struct job job;
    struct roster *roster;
    const struct engine_env *env;
    char *key, *text;
};

/* A workload that has been edited since is at zero by somebody else's choice. */
static bool run_raise(struct job *base, struct error *err) {
    const struct raise_job *job = (struct raise_job *)base;
    struct arena arena = {0};
    const struct json *entry = json_parse(&arena, str_of(job->text), err);
    const struct target_ref reference = target_ref_decode(&arena, entry);
    const struct workload *found = workloads_find(job->env->workloads, json_text(entry, "namespace"), &reference, err);
    bool settled = found || err->kind == ERROR_NOT_FOUND || err->kind == ERROR_INVALID;
    if (found && text_equal(found->meta.uid, json_text(entry, "uid")) &&
        found->meta.generation == json_int(entry, "generation", 0)) {
        const struct scale_target target = scale_target_of(found);
        settled = try_raising_sleeper(job->env->kube, &target, err);
    }
    record_release(found);
    arena_release(&arena);
    return settled;
}

static void finish_raise(struct job *base) {
    struct raise_job *job = (struct raise_job *)base;
    struct roster *roster = job->roster;
    struct entry *entry = map_get(&roster->entries, job->key);
    roster->jobs_out--;
    if (entry && base->ok && text_equal(entry->text, job->text)) {
        set_entry(roster, job->key, NULL);
    } else if (entry) {
        roster_note_removal(roster, clock_now());
        if (!base->ok && base->err.kind != ERROR_STOPPED)
            log_once(&entry->complaint, "the target of the deleted ScalePolicy %s is still at zero replicas: %s",
                     job->key, base->err.message);
    }
    free(job->key);
    free(job->text);
}

static void raise_abandoned(struct roster *roster, const struct map *policies, const struct engine_env *env,
                            struct lanes *lanes) {
    roster->check_at = TIME_NEVER;
    MAP_EACH (slot, &roster->entries) {
        const struct entry *entry = slot->value;
        if (map_get(policies, entry->key)) continue;
        struct raise_job *job = HEAP_NEW(struct raise_job);
        *job =
            (struct raise_job){{run_raise, finish_raise}, roster, env, heap_copy(entry->key), heap_copy(entry->text)};
        roster->jobs_out++;
        lanes_submit(lanes, LANE_REVIEW, &job->job);
    }
}

static const char *encode(struct roster *roster) {
    buf_truncate(&roster->text, 0);
    json_write(&roster->text, "[");
    MAP_EACH (slot, &roster->entries) json_write_raw(&roster->text, ((const struct entry *)slot->value)->text);
    json_write(&roster->text, "]");
    return buf_text(&roster->text);
}

void roster_advance(struct roster *roster, const struct map *policies, const struct engine_env *env,
                    struct lanes *lanes, struct pass *pass) {
    int64_t now = clock_now();
    if (!roster->jobs_out && now >= roster->check_at) raise_abandoned(roster, policies, env, lanes);
    if (!roster->jobs_out) pass->next = MIN(pass->next, roster->check_at);
    if (roster->changed && now >= roster->encode_at) {
        pass->memory = encode(roster);
        roster->changed = false;
        roster->encode_at = now + ENCODE_INTERVAL;
    }
    if (roster->changed) pass->next = MIN(pass->next, roster->encode_at);
}

void roster_release(struct roster *roster) {
    map_drop_if(&roster->entries, free_entry, NULL);
    map_release(&roster->entries);
    buf_release(&roster->text);
}
