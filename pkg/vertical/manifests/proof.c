#include "vertical/manifests/proof.h"

enum { MAX_TRIALS = 100 };

struct prover {
    const struct renderer *renderer;
    struct arena arena;
    json_list
        again; /* A second rendering of the files as they are. What differs in it is random, and proves nothing. */
    bool has_again;
    struct buf path;
};

/* The sizes of containers are checked one by one. A checksum changes with what it sums, which is checked itself. */
static bool is_exempt(struct str path) {
    static const char *const sizes[] = {".resources.requests.cpu", ".resources.requests.memory",
                                        ".resources.limits.cpu", ".resources.limits.memory"};
    if (strstr(path.ptr, ".annotations.checksum")) return true;
    for (size_t i = 0; i < COUNT(sizes); i++)
        if (str_strip_suffix(&path, sizes[i])) return true;
    return false;
}

struct versions {
    const struct json *old, *new, *again;
    bool is_workload;
};

static bool differs(struct prover *prover, struct versions of);

static bool member_differs(struct prover *prover, struct versions of, const char *key) {
    size_t length = prover->path.len;
    buf_printf(&prover->path, ".%s", key);
    if (differs(prover, (struct versions){json_get(of.old, key), json_get(of.new, key), json_get(of.again, key),
                                          of.is_workload}))
        return true;
    buf_truncate(&prover->path, length);
    return false;
}

static bool elements_differ(struct prover *prover, struct versions of) {
    struct versions each = {json_first(of.old), json_first(of.new), json_first(of.again), of.is_workload};
    for (size_t i = 0, length = prover->path.len; each.old && each.new; i++) {
        buf_printf(&prover->path, "[%zu]", i);
        if (differs(prover, each)) return true;
        buf_truncate(&prover->path, length);
        each = (struct versions){each.old->next, each.new->next, each.again ? each.again->next : NULL, of.is_workload};
    }
    return each.old || each.new;
}

/* An absent mapping counts as an empty one. The path is left at the first difference. */
static bool differs(struct prover *prover, struct versions of) {
    if ((!of.old || json_is(of.old, JSON_OBJECT)) && (!of.new || json_is(of.new, JSON_OBJECT))) {
        JSON_EACH (member, of.old)
            if (member_differs(prover, of, member->key)) return true;
        JSON_EACH (member, of.new)
            if (!json_get(of.old, member->key) && member_differs(prover, of, member->key)) return true;
        return false;
    }
    if (json_is(of.old, JSON_ARRAY) && json_is(of.new, JSON_ARRAY)) return elements_differ(prover, of);
    return !json_equal(of.old, of.new) && !(of.is_workload && is_exempt(buf_str(&prover->path))) &&
           !(prover->has_again && !json_equal(of.old, of.again));
}

static bool check_the_rest(struct prover *prover, const json_list *objects, struct error *err) {
    const struct renderer *renderer = prover->renderer;
    if (objects->len != renderer->objects.len)
        return error_set(err, ERROR_FAILED, "it would also add or remove objects");
    size_t workloads = 0;
    for (size_t i = 0; i < objects->len; i++) {
        struct versions versions = {.old = renderer->objects.items[i],
                                    .new = objects->items[i],
                                    .again = prover->has_again ? prover->again.items[i] : NULL};
        versions.is_workload = workloads < renderer->workloads.len && renderer->workloads.items[workloads]->index == i;
        workloads += versions.is_workload;
        buf_truncate(&prover->path, 0);
        if (differs(prover, versions))
            return error_set(err, ERROR_FAILED, "it would also change %s of %s %s", buf_text(&prover->path),
                             json_text(versions.old, "kind"), json_text(versions.old, "metadata.name"));
    }
    return true;
}

static bool check_sizes(const struct manifest_workload *workload, const struct json *object, struct error *err) {
    VEC_EACH (edit, &workload->edits) {
        PART_EACH (part) {
            int64_t wanted = size_edit_writes(edit, part) ? edit->after[part] : edit->written[part];
            int64_t amount =
                json_amount(json_get(manifest_resources(object, edit), size_part_key(part)), edit->resource);
            if (amount != wanted)
                return error_set(err, ERROR_FAILED, "%s.%s of container %s in %s %s would be %s instead of %s",
                                 size_part_key(part), resource_name(edit->resource), edit->container, workload->kind,
                                 workload->name, amount < 0 ? "unset" : amount_text(edit->resource, amount).text,
                                 wanted < 0 ? "unset" : amount_text(edit->resource, wanted).text);
        }
    }
    return true;
}

static bool render_again(struct prover *prover) {
    struct error ignored;
    return prover->has_again =
               renderer_try(prover->renderer, &(struct drafts){.arena = &prover->arena}, &prover->again, &ignored) &&
               prover->again.len == prover->renderer->objects.len;
}

static bool holds(struct prover *prover, struct error *err) {
    const struct renderer *renderer = prover->renderer;
    struct arena arena = {0};
    struct drafts drafts = {.arena = &arena};
    json_list objects = renderer->objects;
    VEC_EACH (workload, &renderer->workloads) renderer_draft(*workload, &drafts);
    bool ok = !drafts.list.len || renderer_try(renderer, &drafts, &objects, err);
    ok = ok && (check_the_rest(prover, &objects, err) ||
                (!prover->has_again && render_again(prover) && check_the_rest(prover, &objects, err)));
    VEC_EACH (workload, &renderer->workloads)
        ok = ok && check_sizes(*workload, renderer_counterpart(*workload, &objects), err);
    arena_release(&arena);
    return ok;
}

typedef VEC(struct size_edit *) edit_list;

/* Admits one group after another, and keeps each with which the proof still holds. */
static void sift(struct prover *prover, const edit_list *edits, struct error *err) {
    struct arena *arena = &prover->renderer->manifests->arena;
    int trials = 0;
    VEC_EACH (edit, edits) (*edit)->is_withheld = true;
    VEC_EACH (edit, edits) {
        if (!(*edit)->is_withheld) continue;
        const struct size_edit *group = size_edit_group(*edit);
        VEC_EACH (other, edits) (*other)->is_withheld &= size_edit_group(*other) != group;
        if (trials++ < MAX_TRIALS && err->kind != ERROR_TIMEOUT && holds(prover, err)) continue;
        const char *problem =
            arena_printf(arena, "the edit failed a trial rendering: %s; change it by hand", err->message);
        VEC_EACH (other, edits)
            if (size_edit_group(*other) == group) (*other)->problem = problem;
    }
}

void proof_run(const struct renderer *renderer) {
    struct prover prover = {.renderer = renderer};
    struct error err;
    if (!holds(&prover, &err)) {
        edit_list edits = {0};
        VEC_EACH (workload, &renderer->workloads)
            VEC_EACH (edit, &(*workload)->edits)
                if (size_edit_writes(edit, PART_REQUEST) || size_edit_writes(edit, PART_LIMIT))
                    *VEC_PUSH(&prover.arena, &edits) = edit;
        sift(&prover, &edits, &err);
    }
    buf_release(&prover.path);
    arena_release(&prover.arena);
}
