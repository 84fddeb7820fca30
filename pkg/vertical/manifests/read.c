#include "vertical/manifests/read.h"

#include "base/path.h"
#include "kube/cache.h"
#include "vertical/manifests/markers.h"
#include "vertical/manifests/overlay.h"

struct file_reader {
    struct manifests *manifests;
    struct manifest_file *file;
};

static bool mentions(const struct manifest_file *file, const char *word) {
    return memmem(file->source.text.ptr, file->source.text.len, word, strlen(word)) != NULL;
}

static void add_object(void *context, const struct yaml_value *object) {
    const struct file_reader *reader = context;
    struct manifest_workload origin = {.file = reader->file, .line = object->value.line, .written = object};
    /* Only objects with a spec bear on sizes, and the others can be large. */
    if (yaml_get(object, "spec"))
        manifests_add(reader->manifests, yaml_tree(&reader->manifests->arena, object), &origin);
}

/* Most files of a repository are told apart by this, and never parsed. */
static bool may_bear_on_sizes(const struct manifest_file *file) {
    static const char *const signs[] = {"containers",  "PodAutoscaler", "ScaledObject",
                                        "ScalePolicy", "LimitRange",    "ResourceQuota"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (mentions(file, signs[i])) return mentions(file, "apiVersion");
    return false;
}

static void report_syntax_error(struct manifests *manifests, const struct manifest_file *file) {
    if (!mentions(file, MARKER_WORD) && !may_bear_on_sizes(file)) return;
    struct str message = str_of(file->syntax_error);
    bool has_line = str_strip_prefix(&message, "line ");
    manifests_add_problem(manifests, "%s:%s%s; %s", file->path, has_line ? "" : " ", message.ptr,
                          mentions(file, "{{") || mentions(file, "{%")
                              ? "it is a template, so give its chart with --chart, or render it into --manifests -"
                              : "correct the YAML");
}

/* Some typing mistakes are valid YAML, in which a workload is no longer to be seen. */
static void report_slip(struct manifests *manifests, const struct manifest_file *file) {
    struct error err = {0};
    if (!mentions(file, "containers") || !mentions(file, NO_BREAK_SPACE)) return;
    error_fill(&err, ERROR_INVALID, "no workload can be read");
    size_t length = strlen(err.message);
    yaml_hint_at_slip(file->source.text, &err);
    if (err.message[length]) manifests_add_problem(manifests, "%s: %s", file->path, err.message);
}

static bool read_file(struct manifests *manifests, struct manifest_file *file, bool is_built, struct error *err) {
    if (!manifest_file_load(&manifests->files, file, err)) {
        if (err->kind != ERROR_INVALID) return false;
        *VEC_PUSH(&manifests->arena, &manifests->files.notes) =
            arena_printf(&manifests->arena, "%s, and is passed over.", err->message);
        return true;
    }
    bool is_utf16 = memchr(file->source.text.ptr, 0, MIN(file->source.text.len, (size_t)4)) != NULL;
    if (!mentions(file, MARKER_WORD) && (is_built || !(is_utf16 || may_bear_on_sizes(file)))) return true;
    if (!manifest_file_parse(&manifests->files, file)) report_syntax_error(manifests, file);
    if (is_built || file->syntax_error) return true;
    size_t workloads = manifests->workloads.len;
    VEC_EACH (document, &file->source.documents)
        manifests_unpack(*document, add_object, &(struct file_reader){.manifests = manifests, .file = file});
    if (manifests->workloads.len == workloads) report_slip(manifests, file);
    return true;
}

/* Builds the overlays. `built` gets the real paths of the files and folders that are kustomize's business. */
static void read_overlays(struct manifests *manifests, struct map *built) {
    struct arena *arena = &manifests->arena;
    VEC(struct kustomization *) found = {0};
    VEC_EACH (file, &manifests->files.found) {
        struct kustomization *kustomization =
            kustomization_is_file(*file) ? kustomization_in(manifests, path_folder(arena, (*file)->path)) : NULL;
        if (kustomization && !map_put(built, kustomization->folder, kustomization))
            *VEC_PUSH(arena, &found) = kustomization;
    }
    MAP_EACH (entry, &manifests->kustomizations) {
        const struct kustomization *kustomization = entry->value;
        VEC_EACH (file, &kustomization->resources) map_put(built, (*file)->real_path, *file);
        VEC_EACH (file, &kustomization->patches) map_put(built, (*file)->real_path, *file);
    }
    VEC_EACH (each, &found) {
        struct manifest_file *file = (*each)->file;
        const struct yaml_value *root = manifest_file_parse(&manifests->files, file);
        struct error err;
        if ((*each)->users.len || text_equal(yaml_get_text(root, "kind"), "Component")) continue;
        if (!root)
            manifests_add_problem(manifests, "%s: %s; correct the YAML", file->path, file->syntax_error);
        else if (!overlay_read(manifests, *each, &err))
            manifests_add_problem(manifests, "%s: %s", manifest_file_position(arena, file, 1), err.message);
    }
}

bool manifests_read(struct manifests *manifests, const struct manifest_inputs *inputs, struct error *err) {
    manifests->files.arena = &manifests->arena;
    manifests->namespace = inputs->namespace;
    VEC_EACH (path, &inputs->paths)
        if (!manifest_files_add(&manifests->files, *path, err)) return false;
    if (inputs->release.chart && !helm_read(manifests, &inputs->release, err)) return false;
    struct map built = {0};
    read_overlays(manifests, &built);
    bool ok = true;
    VEC_EACH (file, &manifests->files.found) {
        bool is_built =
            map_get(&built, (*file)->real_path) || map_get(&built, path_folder(&manifests->arena, (*file)->real_path));
        ok = ok && read_file(manifests, *file, is_built, err);
    }
    map_release(&built);
    VEC_EACH (file, &manifests->files.found)
        if (ok && (*file)->source.documents.len && mentions(*file, MARKER_WORD)) markers_read(manifests, *file);
    return ok;
}

void manifests_release(struct manifests *manifests) {
    manifest_files_release(&manifests->files);
    snapshot_release(&manifests->vpas);
    map_release(&manifests->by_name);
    map_release(&manifests->kustomizations);
    arena_release(&manifests->arena);
}
