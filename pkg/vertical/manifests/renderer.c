#include "vertical/manifests/renderer.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/subprocess.h"

#define RENDER_TIMEOUT (2 * TIME_MINUTE)
enum { OPEN_FOLDERS = 16 };

bool renderer_run_program(struct arena *arena, text_list arguments, struct buf *output, struct error *err) {
    struct buf errors = {0};
    *VEC_PUSH(arena, &arguments) = NULL;
    struct subprocess process = {.arguments = arguments.items,
                                 .max_bytes = YAML_MAX_BYTES,
                                 .deadline = clock_now() + RENDER_TIMEOUT,
                                 .output = output,
                                 .errors = &errors};
    bool ok = subprocess_run(&process, err);
    if (process.exit_status && errors.len) {
        /* Both programs put their warnings first. */
        const char *complaint = strcasestr(buf_text(&errors), "error:");
        char *line = arena_str(arena, str_trim(complaint ? str_of(complaint + strlen("error:")) : buf_str(&errors)));
        for (char *at = line; (at = strchr(at, '\n'));) *at = ' ';
        error_fill(err, ERROR_FAILED, "%s", line);
    }
    buf_release(&errors);
    return ok || error_wrap(err, "%s %s", arguments.items[0], arguments.items[1]);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *walk) {
    return remove(path);
}

struct collector {
    struct arena *arena;
    json_list *objects;
};

static void collect(void *context, const struct yaml_value *object) {
    struct collector *collector = context;
    *VEC_PUSH(collector->arena, collector->objects) = yaml_tree(collector->arena, object);
}

bool renderer_try(const struct renderer *renderer, struct drafts *drafts, json_list *objects, struct error *err) {
    struct arena *arena = drafts->arena;
    char *scratch = NULL;
    *objects = (json_list){0};
    if (!drafts_finish(drafts, err)) return false;
    if (drafts->list.len) {
        const char *folder = text_or(getenv("TMPDIR"), "/tmp");
        scratch =
            mkdtemp(arena_printf(arena, "%s/kubectl-autoscale.XXXXXX", text_or(path_real(arena, folder), folder)));
        if (!scratch)
            return error_set(err, ERROR_FAILED, "cannot make a folder in %s: %s; set TMPDIR", folder, strerror(errno));
    }
    struct buf output = {0};
    struct yaml_source source;
    bool ok = renderer->kind->run(renderer, drafts, scratch, &output, err) &&
              (yaml_source_parse(arena, buf_str(&output), &source, err) || error_wrap(err, "in what was rendered"));
    if (ok)
        VEC_EACH (document, &source.documents)
            manifests_unpack(*document, collect, &(struct collector){.arena = arena, .objects = objects});
    if (scratch) nftw(scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    buf_release(&output);
    return ok;
}

bool renderer_add(const struct renderer *renderer, struct error *err) {
    struct manifests *manifests = renderer->manifests;
    struct arena *arena = &manifests->arena;
    struct renderer *added = ARENA_NEW(arena, struct renderer);
    *added = *renderer;
    if (!renderer_try(added, &(struct drafts){.arena = arena}, &added->objects, err)) return false;
    *VEC_PUSH(arena, &manifests->renderers) = added;
    for (size_t i = 0; i < added->objects.len; i++) {
        struct manifest_workload origin = {.file = added->file, .line = 1, .renderer = added, .index = i};
        struct manifest_workload *workload = manifests_add(manifests, added->objects.items[i], &origin);
        if (workload) *VEC_PUSH(arena, &added->workloads) = workload;
    }
    return true;
}

const struct json *renderer_counterpart(const struct manifest_workload *workload, const json_list *objects) {
    /* A chart may name a Job at random, so the order is better evidence than the name while it holds. */
    if (objects->len == workload->renderer->objects.len) return objects->items[workload->index];
    VEC_EACH (object, objects)
        if (text_equal(json_text(*object, "kind"), workload->kind) &&
            text_equal(json_text(*object, "metadata.name"), workload->name) &&
            json_equal(json_at(*object, "metadata.namespace"), json_at(workload->object, "metadata.namespace")))
            return *object;
    return NULL;
}

void renderer_draft(const struct manifest_workload *workload, struct drafts *drafts) {
    drafts_add(drafts, workload);
    bool needs_patch = false;
    VEC_EACH (edit, &workload->edits)
        PART_EACH (part) needs_patch |= !edit->sites[part] && size_edit_writes(edit, part);
    if (needs_patch) workload->renderer->kind->add_patch(workload->renderer, workload, drafts);
}
