#include "vertical/recommender/enroller.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/task.h"
#include "model/sizing/enrolment.h"
#include "json/writer.h"

/* Checkpoints add a container's name to the VPA's, within the same limit of 253. */
enum { LONGEST_NAME = 180 };

struct enroller {
    const struct engine_env *env;
    const char *namespace;
    struct cache *namespaces;
    struct task *task;
};

static const char *label_of(const struct record *record) {
    return record ? labels_get(&record->labels, ENROLMENT_LABEL) : NULL;
}

static void on_namespace_change(void *context, const void *before, const void *after) {
    if (!text_equal(label_of(before), label_of(after))) task_wake(((struct enroller *)context)->task);
}

static void on_workload_change(void *context, const void *before, const void *after) {
    const struct enroller *enroller = context;
    const struct workload *old = before, *workload = after;
    if (!workload || (old && text_equal(old->enrolment, workload->enrolment))) return;
    const struct record *namespace = cache_get(enroller->namespaces, "", workload->meta.namespace);
    if (label_of(namespace)) task_wake(enroller->task);
    record_release(namespace);
}

struct enroller *enroller_open(const struct engine_env *env, const char *namespace) {
    struct enroller *enroller = HEAP_NEW(struct enroller);
    struct cache_source namespaces = {.query = {.resource = &kube_namespaces}, .record_size = sizeof(struct record)};
    *enroller = (struct enroller){.env = env,
                                  .namespace = namespace,
                                  .namespaces = caches_acquire(env->caches, &namespaces),
                                  .task = task_current()};
    cache_subscribe(enroller->namespaces, on_namespace_change, enroller);
    workloads_subscribe(env->workloads, on_workload_change, enroller);
    return enroller;
}

void enroller_close(struct enroller *enroller) {
    workloads_unsubscribe(enroller->env->workloads, enroller);
    cache_unsubscribe(enroller->namespaces, enroller);
    caches_release(enroller->env->caches, enroller->namespaces);
    free(enroller);
}

/* A workload of one namespace that has a VPA or may need one. */
struct enrollee {
    struct target_ref target;
    const struct vpa *ours;
    bool has_other_vpa;
};

struct enrolment_write {
    struct enrolment enrolment;
    const char *path, *key, *uid, *body;
};

struct enrolment_round {
    struct vpa_pass *pass;
    struct cache *vpas;
    VEC(struct enrolment_write) writes;
    const struct record *namespace;
    struct map enrollees; /* Of that namespace. */
};

static struct enrollee *enrollee_for(struct enrolment_round *round, struct target_ref target) {
    struct arena *arena = &round->pass->arena;
    const char *key = target_ref_key(arena, "", &target);
    struct enrollee *enrollee = map_get(&round->enrollees, key);
    if (enrollee) return enrollee;
    enrollee = ARENA_NEW(arena, struct enrollee);
    enrollee->target = (struct target_ref){.api_version = arena_text(arena, target.api_version),
                                           .kind = arena_text(arena, target.kind),
                                           .name = arena_text(arena, target.name)};
    map_put(&round->enrollees, key, enrollee);
    return enrollee;
}

static void add_vpas(struct enrolment_round *round) {
    struct snapshot vpas = snapshot_namespace(&round->pass->vpas, round->namespace->name);
    SNAPSHOT_EACH (struct vpa, vpa, &vpas) {
        bool is_ours = labels_get(&vpa->meta.labels, ENROLLED_LABEL) && vpa_is_served(vpa, round->pass->settings);
        if (!is_ours && !label_of(round->namespace)) continue;
        struct enrollee *enrollee = enrollee_for(round, vpa->target);
        enrollee->has_other_vpa |= !is_ours;
        if (is_ours) enrollee->ours = vpa;
    }
}

/* Custom kinds cannot all be listed, so they are found as the controllers of what they run. */
static void add_custom_controller(struct enrolment_round *round, const struct record *record) {
    if (*record->owner.kind && !workload_builtin(record->owner.api_version, record->owner.kind))
        enrollee_for(round, target_ref_of_owner(&record->owner));
}

static void add_workloads(struct enrolment_round *round) {
    for (const struct workload_kind *kind = workload_kinds; kind < workload_kinds + WORKLOAD_KIND_COUNT; kind++) {
        if (kind->resource == &kube_replication_controllers) continue;
        struct cache *cache = workloads_cache(round->pass->env->workloads, kind->resource);
        struct error err = {0};
        if (!cache_ready(cache, &err)) vpa_pass_fail(round->pass, &err);
        struct snapshot workloads = cache_snapshot(cache, round->namespace->name);
        SNAPSHOT_EACH (struct workload, workload, &workloads) {
            add_custom_controller(round, &workload->meta);
            /* A lone Job runs once, and nothing could use its recommendation. */
            if (kind->resource != &kube_jobs && kind->resource != &kube_replica_sets)
                enrollee_for(round, target_ref_of(workload));
        }
        snapshot_release(&workloads);
    }
    struct snapshot pods = snapshot_namespace(&round->pass->pods, round->namespace->name);
    SNAPSHOT_EACH (struct record, pod, &pods) add_custom_controller(round, pod);
}

static const char *free_name(struct enrolment_round *round, const struct workload *workload) {
    struct arena *arena = &round->pass->arena;
    char *name = arena_printf(arena, "%s-%s", workload->resource->kind, workload->meta.name);
    for (char *letter = name; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    if (strlen(name) <= LONGEST_NAME && !snapshot_find(&round->pass->vpas, workload->meta.namespace, name)) return name;
    return arena_printf(arena, "%.*s%08x", LONGEST_NAME, name, (unsigned)str_hash(str_of(name)));
}

/* The workload owns it, so that the garbage collector deletes the two together. */
static const char *vpa_body(struct enrolment_round *round, const struct workload *workload, const char *name,
                            struct enrolment enrolment) {
    const struct kube_resource *resource = workload->resource;
    const char *recommender = round->pass->settings->recommender_name;
    struct buf out = {0};
    json_write(&out, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'labels':{%s:%s}", kube_vpas.api_version,
               kube_vpas.kind, name, ENROLLED_LABEL, enrolment.choice);
    json_write(&out, "'ownerReferences':[{'apiVersion':%s,'kind':%s,'name':%s,'uid':%s}]}", resource->api_version,
               resource->kind, workload->meta.name, workload->meta.uid);
    json_write(&out, "'spec':{'targetRef':{'apiVersion':%s,'kind':%s,'name':%s},'updatePolicy':{'updateMode':%s}",
               resource->api_version, resource->kind, workload->meta.name, enrolment.update_mode);
    if (!text_equal(recommender, "default")) json_write(&out, "'recommenders':[{'name':%s}]", recommender);
    json_write(&out, "}}");
    return arena_take(&round->pass->arena, &out);
}

/* A custom kind that we may not read can still speak through its pods' labels. */
static const char *choice_of(const struct enrolment_round *round, const struct workload *workload) {
    if (!text_empty(workload->enrolment)) return workload->enrolment;
    struct snapshot pods = owners_pods(round->pass->owners, workload);
    return pods.len ? label_of(pods.items[0]) : NULL;
}

static void plan_write(struct enrolment_round *round, const struct enrollee *enrollee,
                       const struct workload *workload) {
    struct arena *arena = &round->pass->arena;
    const struct record *ours = enrollee->ours ? &enrollee->ours->meta : NULL;
    const char *namespace = round->namespace->name;
    struct enrolment enrolment =
        enrolment_decide(&(struct enrolment_facts){.of_namespace = label_of(round->namespace),
                                                   .of_workload = workload ? choice_of(round, workload) : NULL,
                                                   .applied = ours ? labels_get(&ours->labels, ENROLLED_LABEL) : NULL,
                                                   .has_other_vpa = enrollee->has_other_vpa});
    if (enrolment.action == ENROLMENT_MISTYPED)
        events_post(round->pass->env->events, workload->resource, &workload->meta, EVENT_WARNING, "NotEnrolled",
                    "the label " ENROLMENT_LABEL " here or on the namespace is \"%s\"; write off, inplace or none",
                    enrolment.choice);
    if (enrolment.action == ENROLMENT_KEEP || enrolment.action == ENROLMENT_MISTYPED) return;
    const char *name = ours ? ours->name : free_name(round, workload);
    *VEC_PUSH(arena, &round->writes) = (struct enrolment_write){
        .enrolment = enrolment,
        .path = kube_path(arena, &kube_vpas, namespace, ours ? name : NULL, NULL),
        .key = arena_printf(arena, "%s/%s", namespace, name),
        .uid = ours ? ours->uid : NULL,
        .body = ours ? json_format(arena,
                                   "{'metadata':{'uid':%s,'labels':{%s:%s}},'spec':{'updatePolicy':{'updateMode':%s}}}",
                                   ours->uid, ENROLLED_LABEL, enrolment.choice, enrolment.update_mode)
                     : vpa_body(round, workload, name, enrolment)};
}

static void plan_namespace(struct enrolment_round *round) {
    struct workloads *workloads = round->pass->env->workloads;
    bool is_enrolled = label_of(round->namespace) != NULL;
    add_vpas(round);
    if (is_enrolled) add_workloads(round);
    MAP_EACH (entry, &round->enrollees) {
        const struct enrollee *enrollee = entry->value;
        if (!is_enrolled || enrollee->has_other_vpa) {
            plan_write(round, enrollee, NULL);
            continue;
        }
        struct error unusable;
        const struct workload *workload =
            workloads_find(workloads, round->namespace->name, &enrollee->target, &unusable);
        if (workload && !workload->meta.deleted && workloads_check_topmost(workloads, workload, &unusable))
            plan_write(round, enrollee, workload);
        record_release(workload);
    }
    map_release(&round->enrollees);
}

static bool send_write(void *context, size_t index, struct arena *arena, struct error *err) {
    const struct enrolment_round *round = context;
    const struct enrolment_write *write = &round->writes.items[index];
    struct kube *kube = round->pass->env->kube;
    bool ok;
    if (write->enrolment.action == ENROLMENT_DELETE) {
        ok = kube_delete(kube, write->path, write->uid, err);
    } else {
        const struct json *reply = write->uid ? kube_patch(kube, arena, write->path, KUBE_MERGE_PATCH, write->body, err)
                                              : kube_create(kube, arena, write->path, write->body, err);
        if (!reply && err->kind == ERROR_EXISTS) return true;
        ok = reply != NULL;
        if (ok && !round->pass->env->dry_run) cache_note_write(round->vpas, reply);
    }
    if (!ok) return error_wrap(err, "the enrolled VPA %s", write->key);
    if (round->pass->env->dry_run) return true;
    if (write->enrolment.action == ENROLMENT_DELETE)
        log_info("VPA %s: deleted, since its workload is no longer enrolled or has a VPA of its own", write->key);
    else
        log_info("VPA %s: enrolled in the mode %s", write->key, write->enrolment.update_mode);
    return true;
}

void enroller_reconcile(struct enroller *enroller, struct vpa_pass *pass, struct cache *vpas) {
    struct error err = {0};
    if (!cache_ready(enroller->namespaces, &err)) {
        if (err.kind != ERROR_FORBIDDEN) vpa_pass_fail(pass, &err);
        return;
    }
    struct enrolment_round round = {.pass = pass, .vpas = vpas};
    struct snapshot namespaces = cache_snapshot(enroller->namespaces, NULL);
    SNAPSHOT_EACH (struct record, namespace, &namespaces) {
        bool is_in_scope = text_equal(text_or(enroller->namespace, namespace->name), namespace->name) &&
                           vpa_namespace_in_scope(namespace->name, pass->settings);
        round.namespace = namespace;
        if (is_in_scope && !namespace->deleted) plan_namespace(&round);
    }
    snapshot_release(&namespaces);
    vpa_pass_write_all(pass, round.writes.len, TIME_NEVER, send_write, &round);
}
