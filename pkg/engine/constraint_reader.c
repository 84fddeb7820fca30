#include "engine/constraint_reader.h"

#include "objects/limit_range.h"
#include "objects/policy_thresholds.h"
#include "objects/quota.h"

/* Owner references can form a circle, so chains of them are followed only this far. */
enum { OWNER_MAX_DEPTH = 8 };

static struct cache_source source_of(enum constraint_kind kind, const char *namespace) {
    if (kind == CONSTRAINT_HPAS) return hpa_source(namespace);
    if (kind == CONSTRAINT_LIMIT_RANGES) return limit_range_source(namespace);
    return kind == CONSTRAINT_QUOTAS ? quota_source(namespace) : node_source;
}

void constraint_reader_start(struct constraint_reader *reader, enum constraint_kind kind) {
    struct cache_source source = source_of(kind, reader->namespace);
    if (!reader->held[kind]) reader->held[kind] = caches_acquire(reader->caches, &source);
}

void constraint_reader_start_policies(struct constraint_reader *reader) {
    struct cache_source source = policy_thresholds_source(reader->namespace);
    if (!reader->policies) reader->policies = caches_acquire(reader->caches, &source);
}

static void forget(struct constraint_reader *reader) {
    for (size_t kind = 0; kind < CONSTRAINT_COUNT; kind++) snapshot_release(&reader->constraints.records[kind]);
    map_release(&reader->hpa_index);
    constraints_release(&reader->constraints);
}

static void lay_over(struct snapshot *records, const struct snapshot *given) {
    if (!given->len) return;
    struct snapshot merged = {.items = heap_alloc((records->len + given->len) * sizeof(const struct record *))};
    for (size_t i = 0, j = 0; i < records->len || j < given->len;) {
        int order = i == records->len ? 1 : j == given->len ? -1 : strcmp(records->items[i]->key, given->items[j]->key);
        merged.items[merged.len++] = record_retain(order < 0 ? records->items[i] : given->items[j++]);
        i += order <= 0;
    }
    snapshot_release(records);
    *records = merged;
}

/* Where a policy has made its HPA, that says what is measured. */
static bool add_policies(struct constraint_reader *reader, struct error *err) {
    if (!reader->policies) return true;
    bool is_known = cache_ready(reader->policies, err);
    reader->policies_are_hidden = !is_known && err->kind == ERROR_FORBIDDEN;
    if (!is_known)
        return reader->is_lenient || err->kind == ERROR_NOT_FOUND || reader->policies_are_hidden ||
               error_wrap(err, "a safe size depends on the scalepolicies");
    struct snapshot all = cache_snapshot(reader->policies, NULL), *hpas = &reader->constraints.records[CONSTRAINT_HPAS];
    lay_over(&all, hpas);
    snapshot_release(hpas);
    *hpas = all;
    return true;
}

bool constraint_reader_refresh(struct constraint_reader *reader, struct error *err) {
    forget(reader);
    for (enum constraint_kind kind = 0; kind < CONSTRAINT_COUNT; kind++) {
        if (!reader->held[kind]) continue;
        bool is_known = cache_ready(reader->held[kind], err);
        if (kind == CONSTRAINT_NODES) reader->nodes_are_hidden = !is_known && err->kind == ERROR_FORBIDDEN;
        if (!is_known && !reader->is_lenient && !(kind == CONSTRAINT_NODES && reader->nodes_are_hidden))
            return error_wrap(err, "a safe size depends on the %s", source_of(kind, NULL).query.resource->plural);
        reader->constraints.records[kind] = cache_snapshot(reader->held[kind], NULL);
    }
    if (!add_policies(reader, err)) return false;
    for (size_t kind = 0; kind < CONSTRAINT_COUNT; kind++)
        lay_over(&reader->constraints.records[kind], &reader->given[kind]);
    return true;
}

void constraint_reader_close(struct constraint_reader *reader) {
    forget(reader);
    for (size_t kind = 0; kind < CONSTRAINT_COUNT; kind++) {
        caches_release(reader->caches, reader->held[kind]);
        snapshot_release(&reader->given[kind]);
    }
    caches_release(reader->caches, reader->policies);
    *reader = (struct constraint_reader){0};
}

/* An HPA and a workload that it bears on. The index files these under "NAMESPACE/NAME" of that workload. */
struct hpa_link {
    const struct hpa *hpa;
    struct target_ref workload;
    bool is_target;
    struct hpa_link *next;
};

static void add_link(struct constraint_reader *reader, const struct hpa *hpa, struct target_ref workload,
                     bool is_target) {
    struct arena *arena = &reader->constraints.arena;
    struct hpa_link *link = ARENA_NEW(arena, struct hpa_link);
    *link = (struct hpa_link){.hpa = hpa, .workload = target_ref_copy(arena, &workload), .is_target = is_target};
    link->next = map_put(&reader->hpa_index, arena_printf(arena, "%s/%s", hpa->meta.namespace, workload.name), link);
}

/* The workload's controller, that one's controller and so on, as far as they can be read. */
typedef VEC(struct target_ref) target_refs;
static target_refs owners_of(struct constraint_reader *reader, const struct workload *workload, struct arena *arena) {
    target_refs owners = {0};
    for (const struct workload *held = NULL;; held = workload) {
        const struct owner *owner = &workload->meta.owner;
        struct target_ref reference = target_ref_of_owner(owner);
        if (*owner->kind) *VEC_PUSH(arena, &owners) = target_ref_copy(arena, &reference);
        workload = reader->workloads && *owner->kind && owners.len < OWNER_MAX_DEPTH
                       ? workloads_find_owner(reader->workloads, workload->meta.namespace, owner).workload
                       : NULL;
        record_release(held);
        if (!workload) return owners;
    }
}

static void link_through_target(struct constraint_reader *reader, const struct hpa *hpa) {
    const struct target_ref *target = &hpa->target;
    struct owner any_uid = {.api_version = target->api_version, .kind = target->kind, .name = target->name, .uid = ""};
    struct owner_lookup found = workloads_find_owner(reader->workloads, hpa->meta.namespace, &any_uid);
    if (found.workload) {
        if (found.workload->template_from) add_link(reader, hpa, *found.workload->template_from, false);
        target_refs owners = owners_of(reader, found.workload, &reader->constraints.arena);
        VEC_EACH (owner, &owners) add_link(reader, hpa, *owner, false);
    } else if (found.is_hidden && text_equal(target->kind, "Rollout")) {
        /* Its workloadRef is unknown. It is taken to name the Deployment of the same name, and any that has no
         * replicas, as one that a Rollout has taken over; the empty name stands for those. */
        add_link(reader, hpa, (struct target_ref){.kind = kube_deployments.kind, .name = target->name}, false);
        add_link(reader, hpa, (struct target_ref){.kind = kube_deployments.kind, .name = ""}, false);
    }
    record_release(found.workload);
}

static bool targets_utilization(const struct hpa *hpa) {
    VEC_EACH (metric, &hpa->metrics)
        if (hpa_metric_is_utilization(metric)) return true;
    RESOURCE_EACH (r)
        if (hpa->pinned_percent[r] > 0) return true;
    return false;
}

/* Indexes a namespace's HPAs, in two stages that each run once. Only a custom kind can own a Deployment or a
 * StatefulSet, so the owners of those are looked up in a second stage, when a custom kind asks. */
static void index_hpas(struct constraint_reader *reader, const char *namespace, bool for_custom_kind) {
    const char *mark = arena_printf(&reader->constraints.arena, "%s %d", namespace, for_custom_kind);
    if (map_put(&reader->hpa_index, mark, reader)) return;
    struct snapshot hpas = snapshot_namespace(&reader->constraints.records[CONSTRAINT_HPAS], namespace);
    SNAPSHOT_EACH (struct hpa, hpa, &hpas) {
        if (!targets_utilization(hpa)) continue;
        const struct kube_resource *builtin = workload_builtin(hpa->target.api_version, hpa->target.kind);
        if (!for_custom_kind) add_link(reader, hpa, hpa->target, true);
        if (reader->workloads && for_custom_kind == (builtin && builtin != &kube_replica_sets))
            link_through_target(reader, hpa);
    }
}

static void add_linked(struct constraint_reader *reader, const char *namespace, const struct target_ref *workload,
                       bool targets_only, hpa_list *hpas, struct arena *arena) {
    const struct hpa_link *link = map_get(&reader->hpa_index, arena_printf(arena, "%s/%s", namespace, workload->name));
    for (; link; link = link->next) {
        bool is_new = (link->is_target || !targets_only) && target_ref_equal(&link->workload, workload);
        VEC_EACH (known, hpas) is_new &= *known != link->hpa;
        if (is_new) *VEC_PUSH(arena, hpas) = link->hpa;
    }
}

hpa_list constraint_reader_hpas(struct constraint_reader *reader, const struct workload *workload,
                                struct arena *arena) {
    const char *namespace = workload->meta.namespace;
    struct target_ref self = target_ref_of(workload);
    hpa_list hpas = {0};
    if (!snapshot_namespace(&reader->constraints.records[CONSTRAINT_HPAS], namespace).len) return hpas;
    index_hpas(reader, namespace, false);
    if (!workload_builtin(self.api_version, self.kind)) index_hpas(reader, namespace, true);
    add_linked(reader, namespace, &self, false, &hpas, arena);
    /* An HPA on another child of the same owner does not measure this workload's pods. */
    target_refs owners = owners_of(reader, workload, arena);
    VEC_EACH (owner, &owners) add_linked(reader, namespace, owner, true, &hpas, arena);
    self.name = "";
    if (!workload->replicas) add_linked(reader, namespace, &self, false, &hpas, arena);
    return hpas;
}
