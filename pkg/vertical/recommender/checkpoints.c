#include "vertical/recommender/checkpoints.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "usage/checkpoint_format.h"
#include "json/writer.h"

enum { MAX_NAME = 253, HASH_DIGITS = 16, NEW_PEAK_PARTS = 20 };

void checkpoints_fail(struct vpa_pass *pass, struct error *err, const char *consequence) {
    if (err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "the cluster has no checkpoint CRD; add it with `%s install --crds-only`",
                   program_name());
    error_prefix(err, "%s", consequence);
    vpa_pass_fail(pass, err);
}

struct unsaved {
    const char *vpa_key;
    struct container_history *container;
};
struct saving {
    const struct vpa_pass *pass;
    VEC(struct unsaved) list;
};

struct checkpoint_draft {
    const char *namespace, *vpa;
    const struct container_history *container;
    const struct json *annotations, *status;
};

static struct checkpoint_draft draft_checkpoint(const struct vpa_pass *pass, struct arena *arena,
                                                const struct unsaved *unsaved) {
    struct str namespace, vpa;
    str_cut(str_of(unsaved->vpa_key), '/', &namespace, &vpa);
    struct buf annotations = {0}, status = {0};
    struct error none;
    checkpoint_write_annotations(&annotations, unsaved->container, pass->wall_time);
    checkpoint_write_status(&status, unsaved->container, pass->wall_time);
    return (struct checkpoint_draft){.namespace = arena_str(arena, namespace),
                                     .vpa = vpa.ptr,
                                     .container = unsaved->container,
                                     .annotations = json_parse(arena, str_of(arena_take(arena, &annotations)), &none),
                                     .status = json_parse(arena, str_of(arena_take(arena, &status)), &none)};
}

/* A JSON pointer spells the slash in an annotation's key as ~1. */
static const char *annotation_pointer(struct arena *arena, const char *key) {
    struct str domain, name;
    str_cut(str_of(key), '/', &domain, &name);
    return arena_printf(arena, "/metadata/annotations/%.*s~1%.*s", STR_ARG(domain), STR_ARG(name));
}

/* The tests keep us from overwriting a namesake: "a-b" with "c" and "a" with "b-c" are both a-b-c. */
static const char *patch_of(struct arena *arena, const struct checkpoint_draft *draft, bool has_annotations) {
    struct buf patch = {0};
    json_write(&patch, "[{'op':'test','path':'/spec/vpaObjectName','value':%s}", draft->vpa);
    json_write(&patch, "{'op':'test','path':'/spec/containerName','value':%s}", draft->container->name);
    if (!has_annotations) json_write(&patch, "{'op':'add','path':'/metadata/annotations','value':{}}");
    JSON_EACH (annotation, draft->annotations)
        json_write(&patch, "{'op':'add','path':%s,'value':%s}", annotation_pointer(arena, annotation->key),
                   annotation->text);
    json_write(&patch, "{'op':'add','path':'/status','value':%p}]", draft->status);
    return arena_take(arena, &patch);
}

static bool patch_checkpoint(struct kube *kube, struct arena *arena, const struct checkpoint_draft *draft,
                             const char *name, struct error *err) {
    const char *path = kube_path(arena, &kube_checkpoints, draft->namespace, name, NULL);
    bool annotated = draft->container->checkpoint.annotated;
    if (kube_patch(kube, arena, path, KUBE_JSON_PATCH, patch_of(arena, draft, annotated), err)) return true;
    return annotated && err->kind == ERROR_INVALID &&
           kube_patch(kube, arena, path, KUBE_JSON_PATCH, patch_of(arena, draft, false), err);
}

static bool write_checkpoint(struct kube *kube, struct arena *arena, const struct checkpoint_draft *draft,
                             const char *name, struct error *err) {
    if (draft->container->checkpoint.name) {
        if (patch_checkpoint(kube, arena, draft, name, err)) return true;
        if (err->kind != ERROR_NOT_FOUND) return false;
    }
    const char *object = json_format(arena,
                                     "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'annotations':%p},"
                                     "'spec':{'vpaObjectName':%s,'containerName':%s},'status':%p}",
                                     kube_checkpoints.api_version, kube_checkpoints.kind, name, draft->annotations,
                                     draft->vpa, draft->container->name, draft->status);
    if (kube_create(kube, arena, kube_path(arena, &kube_checkpoints, draft->namespace, NULL, NULL), object, err))
        return true;
    return err->kind == ERROR_EXISTS && patch_checkpoint(kube, arena, draft, name, err);
}

static bool save_checkpoint(void *context, size_t index, struct arena *arena, struct error *err) {
    const struct saving *saving = context;
    const struct vpa_pass *pass = saving->pass;
    const struct unsaved *unsaved = &saving->list.items[index];
    struct container_history *container = unsaved->container;
    struct checkpoint_draft draft = draft_checkpoint(pass, arena, unsaved);
    const char *usual = arena_printf(arena, "%s-%s", draft.vpa, container->name);
    const char *name = arena_text(arena, text_or(container->checkpoint.name, usual));
    bool saved = write_checkpoint(pass->env->kube, arena, &draft, name, err);
    if (!saved && err->kind == ERROR_INVALID) {
        /* The usual name is taken or too long. */
        uint64_t hash = str_hash(str_of(arena_printf(arena, "%s/%s", unsaved->vpa_key, container->name)));
        name = arena_printf(arena, "%.*s%0*lx", MAX_NAME - HASH_DIGITS, usual, HASH_DIGITS, hash);
        saved = write_checkpoint(pass->env->kube, arena, &draft, name, err);
    }
    if (!saved) return error_wrap(err, "history cannot be saved");
    free(container->checkpoint.name);
    container->checkpoint.name = heap_copy(name);
    container->checkpoint.annotated = true;
    container->unsaved = container->has_new_kill = false;
    container->checkpoint.saved_at = pass->now;
    container->checkpoint.saved_peak = history_peak(container, RESOURCE_MEMORY);
    container->checkpoint.due_at = pass->now + pass->settings->checkpoints_interval;
    engine_count_decision("vertical", "checkpoint_written");
    return true;
}

static int stalest_first(const void *a, const void *b) {
    int64_t first = ((const struct unsaved *)a)->container->checkpoint.saved_at;
    int64_t second = ((const struct unsaved *)b)->container->checkpoint.saved_at;
    return (first > second) - (first < second);
}

/* The first save falls anywhere in the interval, which spreads all later ones. A kill does not wait, nor does a peak
 * that uses up much of the margin: neither may come again before memory has been cut. */
static bool is_due(struct container_history *container, int64_t interval, int64_t now) {
    int64_t saved_peak = container->checkpoint.saved_peak;
    if (container->has_new_kill ||
        (saved_peak && history_peak(container, RESOURCE_MEMORY) > saved_peak + saved_peak / NEW_PEAK_PARTS))
        return true;
    if (!container->checkpoint.due_at || container->checkpoint.due_at > now + interval)
        container->checkpoint.due_at = now + (int64_t)random_below((uint64_t)interval + 1);
    return now >= container->checkpoint.due_at;
}

void checkpoints_save(struct vpa_pass *pass, const struct history_store *store, bool all, int64_t deadline) {
    struct saving saving = {.pass = pass};
    MAP_EACH (entry, &store->vpas) {
        const struct vpa_history *history = entry->value;
        /* One that we no longer serve may be another recommender's by now. */
        if (!history->loaded || history->held_back || history->seen_at < store->passed_at) continue;
        HISTORY_EACH (each, &history->current.usage)
            if (each->unsaved && (is_due(each, pass->settings->checkpoints_interval, pass->now) || all))
                *VEC_PUSH(&pass->arena, &saving.list) = (struct unsaved){.vpa_key = history->key, .container = each};
    }
    VEC_SORT(&saving.list, stalest_first);
    vpa_pass_write_all(pass, saving.list.len, deadline, save_checkpoint, &saving);
}

struct orphan {
    const char *path, *uid, *key;
};
struct collection {
    struct vpa_pass *pass;
    const struct history_store *store;
    VEC(struct orphan) orphans;
};

static void note_listed(const struct served_vpa *served, const char *checkpoint_name) {
    HISTORY_EACH (each, served->usage.history)
        each->checkpoint.listed |= each->checkpoint.name && text_equal(each->checkpoint.name, checkpoint_name);
}

/* Checkpoints vanish with their CRD, and a workload without pods has no new sample that would bring its own back. */
static void resave_unlisted(const struct vpa_pass *pass, bool list_is_whole) {
    VEC_EACH (served, &pass->served)
        HISTORY_EACH (each, served->usage.history) {
            each->unsaved |= list_is_whole && each->checkpoint.name && !each->checkpoint.listed;
            each->checkpoint.listed = false;
        }
}

static bool find_orphan(void *context, const struct json *object, UNUSED struct error *err) {
    struct collection *collection = context;
    struct vpa_pass *pass = collection->pass;
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "metadata.name");
    const char *vpa = json_text(object, "spec.vpaObjectName");
    const struct served_vpa *served = vpa_pass_find(pass, namespace, vpa);
    if (served) note_listed(served, name);
    if (!vpa_namespace_in_scope(namespace, pass->settings) || snapshot_find(&pass->vpas, namespace, vpa)) return true;
    /* A VPA that is being reinstalled, or restored after its checkpoints, is about to come back. */
    struct arena *arena = &pass->arena;
    int64_t touched = MAX(json_time(object, "status.lastUpdateTime"), json_time(object, "metadata.creationTimestamp"));
    if (pass->wall_time - touched < pass->settings->checkpoints_gc_interval ||
        map_get(&collection->store->vpas, arena_printf(arena, "%s/%s", namespace, vpa)))
        return true;
    *VEC_PUSH(arena, &collection->orphans) =
        (struct orphan){.path = kube_path(arena, &kube_checkpoints, namespace, name, NULL),
                        .uid = json_copy(arena, object, "metadata.uid"),
                        .key = arena_printf(arena, "%s/%s", namespace, name)};
    return true;
}

static bool delete_orphan(void *context, size_t index, UNUSED struct arena *arena, struct error *err) {
    const struct collection *collection = context;
    const struct orphan *orphan = &collection->orphans.items[index];
    if (!kube_delete(collection->pass->env->kube, orphan->path, orphan->uid, err)) return false;
    log_info("checkpoint %s: deleting it, since its VPA is gone", orphan->key);
    engine_count_decision("vertical", "checkpoint_deleted");
    return true;
}

void checkpoints_collect(struct vpa_pass *pass, const struct history_store *store, const char *namespace) {
    struct collection collection = {.pass = pass, .store = store};
    struct error err = {0};
    const struct kube_query query = {.resource = &kube_checkpoints, .namespace = namespace};
    bool listed = kube_list(pass->env->kube, &query, find_orphan, &collection, NULL, &err);
    resave_unlisted(pass, listed);
    if (listed)
        vpa_pass_write_all(pass, collection.orphans.len, TIME_NEVER, delete_orphan, &collection);
    else if (err.kind != ERROR_NOT_FOUND)
        checkpoints_fail(pass, &err, "old checkpoints cannot be cleared");
}
