#include "horizontal/changes.h"

#include "base/task.h"
#include "horizontal/hpa_spec.h"
#include "kube/cache.h"

void change_list_release(struct change_list *list) {
    VEC_EACH (change, &list->changes) record_release(change->record);
    arena_release(&list->arena);
}

struct change_list changes_take(struct change_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    struct change_list list = queue->list;
    queue->list = (struct change_list){0};
    pthread_mutex_unlock(&queue->lock);
    return list;
}

static void post(struct change_queue *queue, enum change_kind kind, const void *record, const char *policy_key) {
    pthread_mutex_lock(&queue->lock);
    struct change_list *list = &queue->list;
    size_t len = list->changes.len;
    if (!policy_key || !len || !text_equal(list->changes.items[len - 1].policy_key, policy_key))
        *VEC_PUSH(&list->arena, &list->changes) =
            (struct horizontal_change){.kind = kind,
                                       .record = record ? record_retain(record) : NULL,
                                       .policy_key = arena_text(&list->arena, policy_key)};
    pthread_mutex_unlock(&queue->lock);
    if (len == 0) task_wake(queue->reader);
}

void changes_wake(void *context, const char *policy_key) { post(context, CHANGE_OF_ROUTE, NULL, policy_key); }

void changes_policy_changed(void *context, const void *before, const void *after) {
    post(context, CHANGE_OF_POLICY, after ? after : before, NULL);
}

void changes_workload_changed(void *context, const void *before, const void *after) {
    post(context, CHANGE_OF_WORKLOAD, after ? after : before, NULL);
}

/* Both versions matter where a change can move the object from one policy to another. */
static void post_both(struct change_queue *queue, enum change_kind kind, const void *before, const void *after) {
    if (before) post(queue, kind, before, NULL);
    if (after || !before) post(queue, kind, after, NULL);
}

static bool same_labels(const struct labels *a, const struct labels *b) {
    VEC_EACH (label, a)
        if (!text_equal(labels_get(b, label->key), label->value)) return false;
    return a->len == b->len;
}

void changes_hpa_changed(void *context, const void *before, const void *after) {
    const struct hpa *a = before, *b = after;
    struct arena arena = {0};
    bool only_status = a && b && a->frozen == b->frozen &&
                       memcmp(a->pinned_percent, b->pinned_percent, sizeof a->pinned_percent) == 0 &&
                       text_equal(hpa_present_spec(&arena, a), hpa_present_spec(&arena, b)) &&
                       text_equal(a->meta.owner.uid, b->meta.owner.uid) &&
                       same_labels(&a->meta.labels, &b->meta.labels);
    arena_release(&arena);
    if (!only_status) post_both(context, CHANGE_OF_HPA, before, after);
}

void changes_vpa_changed(void *context, const void *before, const void *after) {
    const struct record *a = before, *b = after;
    if (!a || !b || a->generation != b->generation || !text_equal(a->uid, b->uid))
        post_both(context, CHANGE_OF_VPA, before, after);
}

static bool same_requests(const struct containers *a, const struct containers *b) {
    for (size_t i = 0; i < MIN(a->len, b->len); i++)
        RESOURCE_EACH (r)
            if (a->items[i].requests[r] != b->items[i].requests[r] || a->items[i].granted[r] != b->items[i].granted[r])
                return false;
    return true;
}

void changes_pod_changed(void *context, const void *before, const void *after) {
    const struct pod *a = before, *b = after;
    bool same = a && b && a->ready == b->ready && a->phase == b->phase && !a->meta.deleted == !b->meta.deleted &&
                a->ready_changed == b->ready_changed && a->started == b->started && text_equal(a->ips[0], b->ips[0]) &&
                text_equal(a->meta.owner.uid, b->meta.owner.uid) && same_labels(&a->meta.labels, &b->meta.labels) &&
                same_requests(&a->containers, &b->containers);
    if (!same) post_both(context, CHANGE_OF_POD, before, after);
}
