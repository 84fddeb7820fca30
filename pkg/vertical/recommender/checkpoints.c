#include "vertical/recommender/checkpoints.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "usage/checkpoint.h"
#include "vertical/recommender/open_peaks.h"
#include "json/writer.h"

enum { MAX_NAME = 253, HASH_DIGITS = 16 };

static void note_failure(struct survey *survey, struct error *err, const char *consequence) {
    if (err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "the cluster has no checkpoint CRD; add it with `%s install --crds-only`",
                   program_name());
    error_prefix(err, "%s", consequence);
    survey_note_failure(survey, err);
}

static bool is_unloaded(const struct served_vpa *served) { return !served->history->loaded; }

static bool load_checkpoint(void *context, const struct json *object, UNUSED struct error *err) {
    const struct survey *survey = context;
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "metadata.name");
    const char *container_name = json_text(object, "spec.containerName");
    const struct served_vpa *served = survey_find(survey, namespace, json_text(object, "spec.vpaObjectName"));
    if (!served || !is_unloaded(served) || !*container_name) return true;
    struct container_history *container = served_container(survey, served, container_name);
    /* Taken in by an earlier list that broke off, or a duplicate. */
    if (container->checkpoint_name) return true;

    struct error flaw;
    if (!checkpoint_merge(&container->aggregate, json_get(object, "status"), &flaw)) {
        log_warning("ignoring the checkpoint %s/%s: %s", namespace, name, flaw.message);
        return true;
    }
    container->checkpoint_name = heap_copy(name);
    const struct json *annotations = json_at(object, "metadata.annotations");
    container->annotated = annotations != NULL;
    open_peaks_restore(container, json_text(json_get(annotations, OPEN_PEAKS_ANNOTATION), ""),
                       json_time(object, "status.lastUpdateTime"));
    container->present |= served->workload && !served->workload->containers.len && !served->pods.len;
    return true;
}

void checkpoints_load(struct survey *survey) {
    struct kube_query query = {.resource = &kube_checkpoints};
    struct error err = {0};
    if (!survey_scope(survey, is_unloaded, &query.namespace)) return;
    if (!kube_list(survey->env->kube, &query, load_checkpoint, survey, NULL, &err)) {
        /* Without the CRD there is no history to wait for. After a passing failure there may be, even for a VPA that
         * has no status: it may have been restored from a backup. */
        VEC_EACH (served, &survey->served)
            if (err.kind != ERROR_FORBIDDEN) served->history->started_blank = err.kind == ERROR_NOT_FOUND;
        note_failure(survey, &err, "stored history cannot be read");
        return;
    }
    VEC_EACH (served, &survey->served) served->history->loaded = true;
}

struct unsaved {
    const char *vpa_key;
    struct container_history *container;
};
struct saving {
    const struct survey *survey;
    VEC(struct unsaved) list;
};

struct draft {
    const char *namespace, *vpa, *open_peaks;
    const struct container_history *container;
    const struct json *status;
};

static struct draft draft_checkpoint(const struct survey *survey, struct arena *arena, const struct unsaved *unsaved) {
    struct str namespace, vpa;
    str_cut(str_of(unsaved->vpa_key), '/', &namespace, &vpa);
    struct buf status = {0};
    struct error none;
    checkpoint_write(&status, &unsaved->container->aggregate, survey->wall_time);
    return (struct draft){.namespace = arena_str(arena, namespace),
                          .vpa = vpa.ptr,
                          .open_peaks = open_peaks_text(arena, unsaved->container, survey->wall_time),
                          .container = unsaved->container,
                          .status = json_parse(arena, str_of(arena_take(arena, &status)), &none)};
}

/* The tests keep us from overwriting a namesake: "a-b" with "c" and "a" with "b-c" are both a-b-c. */
static const char *patch_of(struct arena *arena, const struct draft *draft, bool has_annotations) {
    struct buf patch = {0};
    json_write(&patch, "[{'op':'test','path':'/spec/vpaObjectName','value':%s}", draft->vpa);
    json_write(&patch, "{'op':'test','path':'/spec/containerName','value':%s}", draft->container->name);
    if (!has_annotations) json_write(&patch, "{'op':'add','path':'/metadata/annotations','value':{}}");
    json_write(&patch, "{'op':'add','path':%s,'value':%s}", OPEN_PEAKS_POINTER, draft->open_peaks);
    json_write(&patch, "{'op':'add','path':'/status','value':%p}]", draft->status);
    return arena_take(arena, &patch);
}

static bool patch_checkpoint(struct kube *kube, struct arena *arena, const struct draft *draft, const char *name,
                             struct error *err) {
    const char *path = kube_path(arena, &kube_checkpoints, draft->namespace, name, NULL);
    bool annotated = draft->container->annotated;
    if (kube_patch(kube, arena, path, KUBE_JSON_PATCH, patch_of(arena, draft, annotated), err)) return true;
    return annotated && err->kind == ERROR_INVALID &&
           kube_patch(kube, arena, path, KUBE_JSON_PATCH, patch_of(arena, draft, false), err);
}

static bool write_checkpoint(struct kube *kube, struct arena *arena, const struct draft *draft, const char *name,
                             struct error *err) {
    if (draft->container->checkpoint_name) {
        if (patch_checkpoint(kube, arena, draft, name, err)) return true;
        if (err->kind != ERROR_NOT_FOUND) return false;
    }
    const char *object = json_format(arena,
                                     "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'annotations':{%s:%s}},"
                                     "'spec':{'vpaObjectName':%s,'containerName':%s},'status':%p}",
                                     kube_checkpoints.api_version, kube_checkpoints.kind, name, OPEN_PEAKS_ANNOTATION,
                                     draft->open_peaks, draft->vpa, draft->container->name, draft->status);
    if (kube_create(kube, arena, kube_path(arena, &kube_checkpoints, draft->namespace, NULL, NULL), object, err))
        return true;
    return err->kind == ERROR_EXISTS && patch_checkpoint(kube, arena, draft, name, err);
}

static bool save_checkpoint(void *context, size_t index, struct arena *arena, struct error *err) {
    const struct saving *saving = context;
    const struct survey *survey = saving->survey;
    const struct unsaved *unsaved = &saving->list.items[index];
    struct container_history *container = unsaved->container;
    struct draft draft = draft_checkpoint(survey, arena, unsaved);
    const char *usual = arena_printf(arena, "%s-%s", draft.vpa, container->name);
    const char *name = arena_text(arena, text_or(container->checkpoint_name, usual));
    bool saved = write_checkpoint(survey->env->kube, arena, &draft, name, err);
    if (!saved && err->kind == ERROR_INVALID) {
        /* The usual name is taken or too long. */
        uint64_t hash = str_hash(str_of(arena_printf(arena, "%s/%s", unsaved->vpa_key, container->name)));
        name = arena_printf(arena, "%.*s%0*lx", MAX_NAME - HASH_DIGITS, usual, HASH_DIGITS, hash);
        saved = write_checkpoint(survey->env->kube, arena, &draft, name, err);
    }
    if (!saved) return error_wrap(err, "history cannot be saved");
    free(container->checkpoint_name);
    container->checkpoint_name = heap_copy(name);
    container->annotated = true;
    container->unsaved = false;
    container->saved_at = survey->now;
    container->save_due_at = survey->now + survey->settings->checkpoints_interval;
    engine_count_decision("vertical", "checkpoint_written");
    return true;
}

static int stalest_first(const void *a, const void *b) {
    int64_t first = ((const struct unsaved *)a)->container->saved_at;
    int64_t second = ((const struct unsaved *)b)->container->saved_at;
    return (first > second) - (first < second);
}

/* The first save falls anywhere in the interval, which spreads all later ones. */
static bool is_due(struct container_history *container, int64_t interval, int64_t now) {
    if (!container->save_due_at || container->save_due_at > now + interval)
        container->save_due_at = now + (int64_t)random_below((uint64_t)interval + 1);
    return now >= container->save_due_at;
}

void checkpoints_save(struct survey *survey, const struct ledger *ledger, bool all, int64_t deadline) {
    struct saving saving = {.survey = survey};
    MAP_EACH (entry, &ledger->vpas) {
        const struct vpa_history *history = entry->value;
        /* One that we no longer serve may be another recommender's by now. */
        if (!history->loaded || history->seen_at < ledger->surveyed_at) continue;
        for (struct container_history *each = history->containers; each; each = each->next)
            if (each->unsaved && (is_due(each, survey->settings->checkpoints_interval, survey->now) || all))
                *VEC_PUSH(&survey->arena, &saving.list) = (struct unsaved){history->key, each};
    }
    VEC_SORT(&saving.list, stalest_first);
    survey_write_all(survey, saving.list.len, deadline, save_checkpoint, &saving);
}

struct orphan {
    const char *path, *uid, *key;
};
struct collection {
    struct survey *survey;
    const struct ledger *ledger;
    VEC(struct orphan) orphans;
};

static void note_listed(const struct served_vpa *served, const char *checkpoint_name) {
    for (struct container_history *each = served->history->containers; each; each = each->next)
        each->listed |= each->checkpoint_name && text_equal(each->checkpoint_name, checkpoint_name);
}

/* Checkpoints vanish with their CRD, and a workload without pods has no new sample that would bring its own back. */
static void resave_unlisted(const struct survey *survey, bool list_is_whole) {
    VEC_EACH (served, &survey->served)
        for (struct container_history *each = served->history->containers; each; each = each->next) {
            each->unsaved |= list_is_whole && each->checkpoint_name && !each->listed;
            each->listed = false;
        }
}

static bool find_orphan(void *context, const struct json *object, UNUSED struct error *err) {
    struct collection *collection = context;
    struct survey *survey = collection->survey;
    const char *namespace = json_text(object, "metadata.namespace"), *name = json_text(object, "metadata.name");
    const char *vpa = json_text(object, "spec.vpaObjectName");
    const struct served_vpa *served = survey_find(survey, namespace, vpa);
    if (served) note_listed(served, name);
    if (!vpa_namespace_in_scope(namespace, survey->settings) || snapshot_find(&survey->vpas, namespace, vpa))
        return true;
    /* A VPA that is being reinstalled, or restored after its checkpoints, is about to come back. */
    struct arena *arena = &survey->arena;
    int64_t touched = MAX(json_time(object, "status.lastUpdateTime"), json_time(object, "metadata.creationTimestamp"));
    if (survey->wall_time - touched < survey->settings->checkpoints_gc_interval ||
        map_get(&collection->ledger->vpas, arena_printf(arena, "%s/%s", namespace, vpa)))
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
    if (!kube_delete(collection->survey->env->kube, orphan->path, orphan->uid, err)) return false;
    log_info("checkpoint %s: deleting it, since its VPA is gone", orphan->key);
    engine_count_decision("vertical", "checkpoint_deleted");
    return true;
}

void checkpoints_collect(struct survey *survey, const struct ledger *ledger, const char *namespace) {
    struct collection collection = {.survey = survey, .ledger = ledger};
    struct error err = {0};
    const struct kube_query query = {&kube_checkpoints, namespace};
    bool listed = kube_list(survey->env->kube, &query, find_orphan, &collection, NULL, &err);
    resave_unlisted(survey, listed);
    if (listed)
        survey_write_all(survey, collection.orphans.len, TIME_NEVER, delete_orphan, &collection);
    else if (err.kind != ERROR_NOT_FOUND)
        note_failure(survey, &err, "old checkpoints cannot be cleared");
}
