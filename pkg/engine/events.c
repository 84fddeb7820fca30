#include "engine/events.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/once.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "json/writer.h"

enum { MAX_REMEMBERED = 2048, MAX_MESSAGE_BYTES = 1000, MAX_NAME_PREFIX = 200, KEPT_ACTIONS = 20 };
#define REPEAT_INTERVAL TIME_MINUTE
#define REMEMBERED_FOR (30 * TIME_MINUTE) /* the server keeps an Event for an hour */
#define CLOSING_GRANT TIME_SECOND

struct event {
    char *key; /* the members that make two events the same, as JSON; the namespace and name follow it in one block */
    const char *namespace, *name;
    int64_t count, first_seen, last_seen; /* wall times */
    int64_t queued_at;
    bool queued, created;
    struct event *next_queued;
};

struct events {
    struct kube *kube;
    char *identity;
    struct once logged;
    _Atomic int unsent;          /* queued, or on the way */
    struct task *_Atomic closer; /* the task that waits in events_close */

    pthread_mutex_t lock; /* guards the rest */
    struct task *task;    /* started by the first event */
    struct map remembered;
    struct event *first_queued, *last_queued;
    struct event_action {
        char *text;
        int64_t time;
    } actions[KEPT_ACTIONS]; /* newest first */
};

struct events *events_open(struct kube *kube, const char *identity) {
    struct events *events = HEAP_NEW(struct events);
    *events =
        (struct events){.kube = kube, .identity = heap_copy(text_or(identity, "")), .lock = PTHREAD_MUTEX_INITIALIZER};
    return events;
}

static bool send_event(struct events *events, struct arena *arena, const struct event *event, struct error *err) {
    struct buf body = {0};
    json_write(&body, "{'count':%ld,'lastTimestamp':%s", event->count, timestamp_text(event->last_seen).text);
    struct kube_request request = {.unfenced = true};
    bool sent = false;
    if (event->created) {
        request.method = "PATCH";
        request.content_type = KUBE_MERGE_PATCH;
        request.path = kube_path(arena, &kube_events, event->namespace, event->name, NULL);
        request.body = arena_printf(arena, "%s}", buf_text(&body));
        sent = kube_call(events->kube, arena, &request, err) != NULL;
    }
    if (!event->created || (!sent && err->kind == ERROR_NOT_FOUND)) {
        json_write(&body, "'metadata':{'name':%s},'firstTimestamp':%s", event->name,
                   timestamp_text(event->first_seen).text);
        json_write(&body, "'source':{'component':%s},'reportingComponent':%s,'reportingInstance':%s", KUBE_COMPONENT,
                   KUBE_COMPONENT, events->identity);
        json_write_raw(&body, event->key);
        json_write(&body, "}");
        request = (struct kube_request){.method = "POST",
                                        .path = kube_path(arena, &kube_events, event->namespace, NULL, NULL),
                                        .body = buf_text(&body),
                                        .unfenced = true};
        sent = kube_call(events->kube, arena, &request, err) != NULL;
    }
    buf_release(&body);
    return sent;
}

/* Copies the event, since it may be forgotten while the copy is being sent. */
static bool take_queued(struct events *events, struct arena *arena, struct event *copy) {
    pthread_mutex_lock(&events->lock);
    struct event *event = events->first_queued;
    if (event) {
        events->first_queued = event->next_queued;
        *copy = *event;
        copy->key = arena_str(arena, str_of(event->key));
        copy->namespace = arena_text(arena, event->namespace);
        copy->name = arena_text(arena, event->name);
        event->queued = false;
        event->created = true;
    }
    pthread_mutex_unlock(&events->lock);
    return event != NULL;
}

static void send_queued(struct events *events) {
    struct arena arena = {0};
    for (struct event event; take_queued(events, &arena, &event); arena_release(&arena)) {
        struct error err = {0};
        if (send_event(events, &arena, &event, &err))
            once_clear(&events->logged);
        else if (err.kind != ERROR_STOPPED)
            once_warn(&events->logged, "cannot record events: %s", err.message);
        if (--events->unsent == 0 && events->closer) task_wake(events->closer);
    }
}

static void keep_sending(void *context) {
    do send_queued(context);
    while (task_idle(TIME_NEVER));
}

static bool forget_if_old(void *value, void *context) {
    struct event *event = value;
    int64_t before = *(int64_t *)context;
    if (before != TIME_NEVER && (event->queued || event->queued_at >= before)) return false;
    free(event->key);
    free(event);
    return true;
}

static void forget_before(struct events *events, int64_t before) {
    map_drop_if(&events->remembered, forget_if_old, &before);
}

/* NULL if so many are waiting that we must drop it. */
static struct event *remember(struct events *events, const char *key, const struct record *about) {
    struct event *event = map_get(&events->remembered, key);
    if (event) return event;
    forget_before(events, clock_now() - (events->remembered.len < MAX_REMEMBERED ? REMEMBERED_FOR : 0));
    if (events->remembered.len >= MAX_REMEMBERED) return NULL;

    const char *namespace = text_or(about->namespace, "default");
    struct buf texts = {0};
    buf_printf(&texts, "%s%c%s%c%.*s.%lx", key, 0, namespace, 0, MAX_NAME_PREFIX, about->name, random_below(INT64_MAX));
    event = HEAP_NEW(struct event);
    *event = (struct event){.key = texts.ptr, .namespace = texts.ptr + strlen(key) + 1, .first_seen = clock_wall()};
    event->name = event->namespace + strlen(namespace) + 1;
    map_put(&events->remembered, event->key, event);
    return event;
}

/* Returns whether the event goes out now. */
static bool note_occurrence(struct events *events, struct event *event) {
    event->last_seen = clock_wall();
    if (event->count++ && (event->queued || clock_now() < event->queued_at + REPEAT_INTERVAL)) return false;
    events->unsent++;
    event->queued = true;
    event->queued_at = clock_now();
    event->next_queued = NULL;
    *(events->first_queued ? &events->last_queued->next_queued : &events->first_queued) = event;
    events->last_queued = event;
    if (!events->task) events->task = task_start("events", keep_sending, events);
    task_wake(events->task);
    return true;
}

/* A dry run comes to the same action again and again, since nothing changes. */
static void keep_action(struct events *events, const char *text) {
    struct event_action *actions = events->actions;
    for (size_t i = 0; i < KEPT_ACTIONS && actions[i].text; i++)
        if (text_equal(actions[i].text, text)) return;
    free(actions[KEPT_ACTIONS - 1].text);
    memmove(actions + 1, actions, sizeof *actions * (KEPT_ACTIONS - 1));
    actions[0] = (struct event_action){.text = heap_copy(text), .time = clock_wall()};
}

text_list events_latest_actions(struct events *events, struct arena *arena) {
    text_list lines = {0};
    pthread_mutex_lock(&events->lock);
    for (size_t i = 0; i < KEPT_ACTIONS && events->actions[i].text; i++)
        *VEC_PUSH(arena, &lines) =
            arena_printf(arena, "%s %s", timestamp_text(events->actions[i].time).text, events->actions[i].text);
    pthread_mutex_unlock(&events->lock);
    return lines;
}

void events_post(struct events *events, const struct kube_resource *resource, const struct record *about,
                 enum event_type type, const char *reason, const char *format, ...) {
    struct buf message = {0}, key = {0}, line = {0};
    BUF_ADD_FORMATTED(&message, format);
    buf_printf(&line, "%s %s%s%s: %s", resource->kind, text_or(about->namespace, ""),
               text_empty(about->namespace) ? "" : "/", about->name, buf_text(&message));
    json_write(&key, "'involvedObject':{'apiVersion':%s,'kind':%s,'name':%s", resource->api_version, resource->kind,
               about->name);
    json_write_nonempty(&key, "namespace", about->namespace);
    json_write_nonempty(&key, "uid", about->uid);
    json_write(&key, "},'type':%s,'reason':%s,'message':%.*s", type == EVENT_WARNING ? "Warning" : "Normal", reason,
               (int)MIN(message.len, (size_t)MAX_MESSAGE_BYTES), buf_text(&message));

    pthread_mutex_lock(&events->lock);
    struct event *event = remember(events, buf_text(&key), about);
    bool is_news = !event || note_occurrence(events, event);
    if (type == EVENT_NORMAL) keep_action(events, buf_text(&line));
    pthread_mutex_unlock(&events->lock);
    if (is_news || type == EVENT_NORMAL) log_at(type == EVENT_WARNING ? LOG_WARNING : LOG_INFO, "%s", buf_text(&line));
    buf_release(&line);
    buf_release(&message);
    buf_release(&key);
}

void events_close(struct events *events) {
    if (!events) return;
    events->closer = task_current();
    task_grant_until(clock_now() + CLOSING_GRANT);
    while (events->unsent && task_idle(TIME_NEVER)) continue;
    task_grant_until(0);
    task_finish(events->task);
    forget_before(events, TIME_NEVER);
    map_release(&events->remembered);
    for (size_t i = 0; i < KEPT_ACTIONS; i++) free(events->actions[i].text);
    free(events->identity);
    free(events);
}
