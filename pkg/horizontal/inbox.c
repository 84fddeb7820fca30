#include "horizontal/inbox.h"

#include "base/task.h"
#include "horizontal/hpa.h"

void inbox_init(struct inbox *inbox) {
    *inbox = (struct inbox){.reader = task_current()};
    pthread_mutex_init(&inbox->lock, NULL);
}

void news_release(struct news_list *news) {
    VEC_EACH (item, news) {
        record_release(item->record);
        free(item->policy_key);
    }
    free(news->items);
    *news = (struct news_list){0};
}

void inbox_release(struct inbox *inbox) {
    news_release(&inbox->news);
    pthread_mutex_destroy(&inbox->lock);
}

struct news_list inbox_take(struct inbox *inbox) {
    pthread_mutex_lock(&inbox->lock);
    struct news_list news = inbox->news;
    inbox->news = (struct news_list){0};
    pthread_mutex_unlock(&inbox->lock);
    return news;
}

static void post(struct inbox *inbox, enum news_kind kind, const void *record, const char *policy_key) {
    pthread_mutex_lock(&inbox->lock);
    struct news_list *news = &inbox->news;
    bool was_empty = news->len == 0;
    bool repeats = policy_key && !was_empty && text_equal(news->items[news->len - 1].policy_key, policy_key);
    if (news->len == news->cap) {
        news->cap = 2 * news->cap + 1;
        news->items = heap_resize(news->items, sizeof(struct news) * news->cap);
    }
    if (!repeats)
        news->items[news->len++] =
            (struct news){kind, record ? record_retain(record) : NULL, policy_key ? heap_copy(policy_key) : NULL};
    pthread_mutex_unlock(&inbox->lock);
    if (was_empty) task_wake(inbox->reader);
}

void inbox_wake(void *context, const char *policy_key) { post(context, NEWS_WAKE, NULL, policy_key); }

void inbox_policy_changed(void *context, const void *before, const void *after) {
    post(context, NEWS_POLICY, after ? after : before, NULL);
}

void inbox_workload_changed(void *context, const void *before, const void *after) {
    post(context, NEWS_WORKLOAD, after ? after : before, NULL);
}

/* Both versions matter where a change can move the object from one policy to another. */
static void post_both(struct inbox *inbox, enum news_kind kind, const void *before, const void *after) {
    if (before) post(inbox, kind, before, NULL);
    if (after || !before) post(inbox, kind, after, NULL);
}

static bool same_labels(const struct labels *a, const struct labels *b) {
    VEC_EACH (label, a)
        if (!text_equal(labels_get(b, label->key), label->value)) return false;
    return a->len == b->len;
}

void inbox_hpa_changed(void *context, const void *before, const void *after) {
    const struct hpa *a = before, *b = after;
    bool only_status = a && b && text_equal(a->spec, b->spec) && text_equal(a->meta.owner.uid, b->meta.owner.uid) &&
                       same_labels(&a->meta.labels, &b->meta.labels);
    if (!only_status) post_both(context, NEWS_HPA, before, after);
}

void inbox_pod_changed(void *context, const void *before, const void *after) {
    const struct pod *a = before, *b = after;
    bool same = a && b && a->ready == b->ready && a->started == b->started && text_equal(a->ips[0], b->ips[0]) &&
                same_labels(&a->meta.labels, &b->meta.labels);
    if (!same) post_both(context, NEWS_POD, before, after);
}
