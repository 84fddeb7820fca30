#include "vertical/recommender/oom_watch.h"

#include <pthread.h>

#include "base/log.h"
#include "base/task.h"

enum { MAX_WAITING_KILLS = 10000 };

struct seen_kill {
    const struct pod *pod; /* retained */
    const struct container *container;
    int64_t time;
    int64_t bytes; /* The request, or the usage at an eviction: what the VPA recommender counts from. */
    int64_t level; /* The memory that proved too little. */
};
struct seen_kills {
    struct arena arena;
    VEC(struct seen_kill) list;
};

struct oom_watch {
    struct cache *pods, *evictions;
    struct task *owner;
    pthread_mutex_t lock;
    struct seen_kills waiting;
};

/* An Event with the reason Evicted. The lists run in parallel, but a kubelet names just one resource for all. */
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

static void note_kill(struct oom_watch *watch, struct seen_kill kill) {
    if (kill.container->role == CONTAINER_INIT) return;
    pthread_mutex_lock(&watch->lock);
    if (watch->waiting.list.len < MAX_WAITING_KILLS) {
        record_retain(kill.pod);
        *VEC_PUSH(&watch->waiting.arena, &watch->waiting.list) = kill;
    }
    pthread_mutex_unlock(&watch->lock);
    task_wake(watch->owner);
}

static void on_pod_change(void *context, const void *before, const void *after) {
    const struct pod *old = before, *pod = after;
    if (!old || !pod || !text_equal(old->meta.uid, pod->meta.uid)) return;
    VEC_EACH (container, &pod->containers) {
        if (!oom_kill_between(containers_find(&old->containers, container->name), container)) continue;
        int64_t level = pod->kills ? oom_kills_worst(pod->kills, container->name, container->run_ended).level : 0;
        /* A container that was resized while it was down shows a request that it never had. */
        int64_t request = level ? MIN(container->granted[RESOURCE_MEMORY], level) : container->granted[RESOURCE_MEMORY];
        note_kill(
            context,
            (struct seen_kill){
                .pod = pod, .container = container, .time = container->run_ended, .bytes = request, .level = level});
    }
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
               resources = str_of(eviction->starved_resources), name, usage, resource = {0};
    while (str_next(&names, ',', &name) && str_next(&usages, ',', &usage)) {
        int64_t bytes;
        if (resources.len) str_next(&resources, ',', &resource);
        if (!str_is(resource, "memory") || !amount_parse(RESOURCE_MEMORY, usage, &bytes)) continue;
        VEC_EACH (container, &pod->containers)
            if (str_is(name, container->name))
                note_kill(watch, (struct seen_kill){.pod = pod,
                                                    .container = container,
                                                    .time = eviction->meta.created,
                                                    .bytes = bytes,
                                                    .level = bytes});
    }
    record_release(pod);
}

struct oom_watch *oom_watch_open(const struct engine_env *env, const char *namespace) {
    struct oom_watch *watch = HEAP_NEW(struct oom_watch);
    *watch = (struct oom_watch){.pods = env->pods, .owner = task_current(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (env->once) return watch;
    cache_subscribe(env->pods, on_pod_change, watch);
    struct cache_source evictions = {
        .query = {.resource = &kube_events, .namespace = namespace, .field_selector = "reason=Evicted"},
        .record_size = sizeof(struct eviction),
        .decode = decode_eviction};
    watch->evictions = cache_open(env->kube, &evictions, true);
    cache_subscribe(watch->evictions, on_eviction, watch);
    return watch;
}

static void release_kills(struct seen_kills *kills) {
    VEC_EACH (kill, &kills->list) record_release(kill->pod);
    arena_release(&kills->arena);
}

void oom_watch_close(struct oom_watch *watch) {
    cache_unsubscribe(watch->pods, watch);
    cache_close(watch->evictions);
    release_kills(&watch->waiting);
    free(watch);
}

static void feed_kill(const struct vpa_pass *pass, const struct served_vpa *served, const struct seen_kill *kill) {
    const char *name = kill->container->name;
    struct container_history *container = history_container(served->usage.history, name, pass->settings);
    struct memory_rules rules = memory_rules_for(pass->settings, advice_policy(served->usage.vpa, name));
    int64_t now = pass->clock.now, dated = kill->time > 0 ? steady_clock_date(&pass->clock, kill->time) : 0;
    int64_t time = dated ? MIN(dated, now) : now;
    history_add_kill(container, (struct sample){.time = time, .amount = kill->level});
    if (!aggregate_add_oom(&container->aggregate, history_cursor(container, kill->pod->meta.name), &rules, time,
                           kill->bytes))
        return;
    container->unsaved = container->has_new_kill = true;
    container->fed_at = pass->now;
    log_info("VPA %s: container %s of pod %s ran out of memory", served->usage.vpa->meta.key, name,
             kill->pod->meta.name);
    engine_count_decision("vertical", "oom_kill_counted");
}

void oom_watch_feed(struct oom_watch *watch, const struct vpa_pass *pass) {
    pthread_mutex_lock(&watch->lock);
    struct seen_kills kills = watch->waiting;
    watch->waiting = (struct seen_kills){0};
    pthread_mutex_unlock(&watch->lock);
    VEC_EACH (kill, &kills.list) {
        /* The pod may have left the pass's snapshot by now. */
        const struct record *pod = &kill->pod->meta;
        struct snapshot alone = {.items = &pod, .len = 1};
        struct owners *owners = owners_open(pass->env->workloads, &alone);
        VEC_EACH (served, &pass->served)
            if (served->usage.workload && text_equal(served->usage.namespace, pod->namespace) &&
                owners_pods(owners, served->usage.workload).len)
                feed_kill(pass, served, kill);
        owners_close(owners);
    }
    release_kills(&kills);
}
