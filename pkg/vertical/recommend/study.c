#include "vertical/recommend/study.h"

#include <stdio.h>

#include "kube/cache.h"

enum { MAX_KEY = 1024 };

const char *source_name(enum source source) {
    static const char *const names[] = {"none", "prometheus", "checkpoints", "metrics-api", "csv"};
    return names[source];
}

void study_release(struct study *study) {
    VEC_EACH (subject, &study->subjects) {
        VEC_EACH (studied, &(*subject)->containers) aggregate_release(&studied->usage);
        record_release((*subject)->workload);
    }
    guards_close(&study->guards);
    snapshot_release(&study->pods);
    snapshot_release(&study->vpas);
    cache_close(study->pod_cache);
    cache_close(study->vpa_cache);
    map_release(&study->by_name);
    map_release(&study->by_live_pod);
    arena_release(&study->arena);
}

void study_warn(struct study *study, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    const char *warning = arena_take(&study->arena, &text);
    *VEC_PUSH(&study->arena, &study->warnings) = warning;
}

#define KEY_FORMAT "%s\t%s\t%s"

struct subject *study_find(const struct study *study, const char *namespace, const char *kind, const char *name) {
    char key[MAX_KEY];
    snprintf(key, sizeof key, KEY_FORMAT, namespace, kind, name);
    return map_get(&study->by_name, key);
}

struct subject *study_add(struct study *study, const char *namespace, const char *kind, const char *name) {
    struct arena *arena = &study->arena;
    struct subject *subject = ARENA_NEW(arena, struct subject);
    *subject = (struct subject){arena_text(arena, namespace), arena_text(arena, kind), arena_text(arena, name)};
    map_put(&study->by_name, arena_printf(arena, KEY_FORMAT, namespace, kind, name), subject);
    *VEC_PUSH(arena, &study->subjects) = subject;
    return subject;
}

struct studied_container *subject_find(const struct subject *subject, const char *container) {
    VEC_EACH (studied, &subject->containers)
        if (text_equal(studied->name, container)) return studied;
    return NULL;
}

struct studied_container *subject_add(struct study *study, struct subject *subject, const char *container) {
    const char *name = arena_text(&study->arena, container);
    struct studied_container *studied = VEC_PUSH(&study->arena, &subject->containers);
    *studied = (struct studied_container){name, .requests = {AMOUNT_UNSET, AMOUNT_UNSET},
                                          .usage = aggregate_new(study->settings)};
    return studied;
}

int64_t subject_replicas(const struct subject *subject) {
    if (subject->workload && subject->workload->replicas >= 0) return subject->workload->replicas;
    int64_t live = 0;
    VEC_EACH (pod, &subject->pods) live += !pod_finished(*pod) && !(*pod)->meta.deleted;
    return live;
}

void subject_add_balance(const struct subject *subject, struct balance *balance) {
    int64_t replicas = subject_replicas(subject);
    VEC_EACH (studied, &subject->containers) {
        RESOURCE_EACH (r) {
            int64_t target = studied->result.amounts[ESTIMATE_TARGET][r], request = MAX(studied->requests[r], 0);
            if (target == AMOUNT_UNSET) continue;
            int64_t *sum = target < request ? &balance->freed[r] : &balance->added[r];
            *sum = MIN(*sum + fraction_down(llabs(target - request), replicas, 1), SHAPE_MAX_AMOUNT);
        }
    }
}

struct ranked {
    int64_t rank;
    struct subject *subject;
};

static int64_t rank_of(const struct subject *subject, const char *order) {
    if (text_equal(order, "name")) return 0;
    enum resource r = text_equal(order, "cpu") ? RESOURCE_CPU : RESOURCE_MEMORY;
    struct balance balance = {0};
    int64_t history = 0, targets = 0;
    subject_add_balance(subject, &balance);
    VEC_EACH (studied, &subject->containers) {
        history = MAX(history, studied_history(studied));
        targets += MAX(studied->result.amounts[ESTIMATE_TARGET][r], 0);
    }
    if (text_equal(order, "history")) return history;
    return subject->workload ? balance.added[r] - balance.freed[r] : -targets;
}

static int compare_ranked(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    int order = strcmp(a->subject->namespace, b->subject->namespace);
    if (!order) order = strcmp(a->subject->name, b->subject->name);
    return order ? order : strcmp(a->subject->kind, b->subject->kind);
}

void study_sort(struct study *study, const char *order) {
    size_t count = study->subjects.len;
    struct subject **subjects = study->subjects.items;
    struct ranked *ranked = ARENA_ARRAY(&study->arena, struct ranked, count + 1);
    for (size_t i = 0; i < count; i++) ranked[i] = (struct ranked){rank_of(subjects[i], order), subjects[i]};
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    for (size_t i = 0; i < count; i++) subjects[i] = ranked[i].subject;
}
