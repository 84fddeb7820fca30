#include "vertical/recommender/oom.h"

#include <pthread.h>

#include "base/log.h"
#include "base/task.h"

enum { MAX_WAITING_KILLS = 10000 };

struct kill {
    const struct pod *pod; /* retained */
    const struct container *container;
    int64_t time, bytes;
};
struct kills {
    struct arena arena;
    VEC(struct kill) list;
};

struct oom_watch {
    struct cache *pods, *evictions;
    struct task *owner;
    pthread_mutex_t lock;
    struct kills waiting;
};

/* An Event with the reason Evicted. The three lists run in parallel. */
struct eviction {
    struct record meta;
    const char *pod, *containers, *usages, *starved_resources;
};

bool oom_kill_between(const struct container *before, const struct container *after) {
    if (!before || !after->oom_killed) return false;
    bool restarted = after->restarts > before->restarts;
    if (after->terminated) return !before->terminated || restarted;
    return before->running && after->running && restarted;
}

static void note_kill(struct oom_watch *watch, const struct pod *pod, const struct container *container, int64_t time,
                      int64_t bytes) {
    if (!container || container->role == CONTAINER_INIT) return;
    pthread_mutex_lock(&watch->lock);
    if (watch->waiting.list.len < MAX_WAITING_KILLS)
        *VEC_PUSH(&watch->waiting.arena, &watch->waiting.list) =
            (struct kill){record_retain(pod), container, time, bytes};
    pthread_mutex_unlock(&watch->lock);
    task_wake(watch->owner);
}

static void on_pod_change(void *context, const void *before, const void *after) {
    const struct pod *old = before, *pod = after;
    if (!old || !pod || !text_equal(old->meta.uid, pod->meta.uid)) return;
    VEC_EACH (container, &pod->containers)
        if (oom_kill_between(containers_find(&old->containers, container->name), container))
            note_kill(context, pod, container, container->run_ended, container->granted[RESOURCE_MEMORY]);
}

static bool decode_eviction(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct eviction *eviction = record;
    const struct json *annotations = json_at(object, "metadata.annotations");
    eviction->pod = json_copy(arena, object, "involvedObject.name");
    eviction->containers = json_copy(arena, annotations, "offending_containers");
    eviction->usages = json_copy(arena, annotations, "offending_containers_usage");
    eviction->starved_resources = json_copy(arena, annotations, "starved_resource");
    return *eviction->containers && text_equal(json_text(object, "involvedObject.kind"), "Pod");
}

static void on_eviction(void *context, const void *before, const void *after) {
    struct oom_watch *watch = context;
    const struct eviction *eviction = after;
    const struct pod *pod = !before && after ? cache_get(watch->pods, eviction->meta.namespace, eviction->pod) : NULL;
    if (!pod) return;
    struct str names = str_of(eviction->containers), usages = str_of(eviction->usages),
               resources = str_of(eviction->starved_resources), name, usage, resource;
    while (str_next(&names, ',', &name) && str_next(&usages, ',', &usage) && str_next(&resources, ',', &resource)) {
        int64_t bytes;
        if (!str_is(resource, "memory") || !amount_parse(RESOURCE_MEMORY, usage, &bytes)) continue;
        VEC_EACH (container, &pod->containers)
            if (str_is(name, container->name)) note_kill(watch, pod, container, eviction->meta.created, bytes);
    }
    record_release(pod);
}

struct oom_watch *oom_watch_open(const struct engine_env *env, const char *namespace) {
    struct oom_watch *watch = HEAP_NEW(struct oom_watch);
    *watch = (struct oom_watch){.pods = env->pods, .owner = task_current(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (env->once) return watch;
    cache_subscribe(env->pods, on_pod_change, watch);
    struct cache_source evictions = {.query = {&kube_events, namespace, .field_selector = "reason=Evicted"},
                                     .record_size = sizeof(struct eviction),
                                     .decode = decode_eviction};
    watch->evictions = cache_open(env->kube, &evictions, true);
    cache_subscribe(watch->evictions, on_eviction, watch);
    return watch;
}

static void release_kills(struct kills *kills) {
    VEC_EACH (kill, &kills->list) record_release(kill->pod);
    arena_release(&kills->arena);
}

void oom_watch_close(struct oom_watch *watch) {
    cache_unsubscribe(watch->pods, watch);
    cache_close(watch->evictions);
    release_kills(&watch->waiting);
    free(watch);
}

static void feed_kill(const struct survey *survey, const struct served_vpa *served, const struct kill *kill) {
    const char *name = kill->container->name;
    struct container_history *container = served_container(survey, served, name);
    struct memory_rules rules = served_memory_rules(survey, served, name);
    int64_t now = survey->timeline.now, dated = kill->time > 0 ? timeline_date(&survey->timeline, kill->time) : 0;
    int64_t time = dated ? MIN(dated, now) : now;
    if (!usage_add_oom(&container->aggregate, container_history_pod(container, kill->pod->meta.name), &rules, time,
                       kill->bytes))
        return;
    container_history_note_sample(container, survey->now);
    /* A kill is rare and weighs much, so it should not wait for the next checkpoint. */
    container->save_due_at = survey->now;
    log_info("VPA %s: container %s of pod %s ran out of memory", served->vpa->meta.key, name, kill->pod->meta.name);
    engine_count_decision("vertical", "oom_kill_counted");
}

void oom_watch_feed(struct oom_watch *watch, const struct survey *survey) {
    pthread_mutex_lock(&watch->lock);
    struct kills kills = watch->waiting;
    watch->waiting = (struct kills){0};
    pthread_mutex_unlock(&watch->lock);
    /* By the selector, since the pod may be gone by now. */
    VEC_EACH (kill, &kills.list)
        VEC_EACH (served, &survey->served)
            if (served->workload && text_equal(served->vpa->meta.namespace, kill->pod->meta.namespace) &&
                selector_matches(&served->workload->selector, &kill->pod->meta.labels))
                feed_kill(survey, served, kill);
    release_kills(&kills);
}
