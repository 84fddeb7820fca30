#include "vertical/manifests/helm.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vertical/manifests/helm_keys.h"

static bool run_helm(const struct renderer *renderer, const struct drafts *drafts, const char *scratch,
                     struct buf *output, struct error *err) {
    const struct helm_inputs *inputs = renderer->context;
    struct arena *arena = drafts->arena;
    const char *draft = scratch ? path_join(arena, scratch, "values.yaml") : NULL;
    if (draft && !file_create(draft, drafts->list.items[0]->editor.text, err)) return false;
    text_list arguments = {0};
    *VEC_PUSH(arena, &arguments) = "helm";
    *VEC_PUSH(arena, &arguments) = "template";
    *VEC_PUSH(arena, &arguments) = arena_printf(arena, "--namespace=%s", renderer->manifests->namespace);
    VEC_EACH (file, &inputs->values) {
        /* The flag's value is a row of CSV. */
        struct buf flag = {0};
        buf_add_text(&flag, "--values=\"");
        for (const char *at = draft && *file == renderer->file ? draft : (*file)->real_path; *at; at++)
            buf_add(&flag, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
        buf_add_char(&flag, '"');
        *VEC_PUSH(arena, &arguments) = arena_take(arena, &flag);
    }
    *VEC_PUSH(arena, &arguments) = "--";
    *VEC_PUSH(arena, &arguments) = inputs->release;
    *VEC_PUSH(arena, &arguments) = inputs->chart;
    return renderer_run_program(arena, arguments, output, err);
}

static bool add_values(struct manifests *manifests, struct helm_inputs *inputs, const char *path, bool is_last,
                       struct error *err) {
    struct manifest_files *files = &manifests->files;
    struct manifest_file *file = manifest_file_at(files, path);
    if (!file) return error_set(err, ERROR_NOT_FOUND, "there is no file of values at %s; give one with --values", path);
    if (is_last) manifest_files_allow(files, path);
    const struct yaml_value *root = manifest_file_parse(files, file);
    if (!root) {
        error_fill(err, ERROR_INVALID, "%s: %s", path, file->syntax_error);
        return yaml_hint_at_slip(file->source.text, err);
    }
    if (!yaml_is(root, JSON_OBJECT) && !yaml_is(root, JSON_NULL))
        return error_set(err, ERROR_INVALID,
                         "%s: line %u: values must be a mapping of keys; if the file is encrypted, decrypt it first",
                         path, root->value.line);
    *VEC_PUSH(&manifests->arena, &inputs->values) = file;
    return true;
}

bool helm_read(struct manifests *manifests, const struct helm_release *release, struct error *err) {
    static const struct renderer_kind helm = {.run = run_helm, .find_sites = helm_find_sites};
    struct arena *arena = &manifests->arena;
    struct helm_inputs *inputs = ARENA_NEW(arena, struct helm_inputs);
    inputs->chart = path_real(arena, release->chart);
    if (!inputs->chart)
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no chart at %s; fetch one from a repository with `helm pull --untar`",
                         release->chart);
    VEC_EACH (path, &release->values)
        if (!add_values(manifests, inputs, *path, path + 1 == release->values.items + release->values.len, err))
            return false;
    if (!release->values.len &&
        !add_values(manifests, inputs, path_join(arena, release->chart, "values.yaml"), true, err))
        return false;
    inputs->release = release->name ? release->name : text_or(helm_chart_name(manifests, inputs->chart), "release");
    struct renderer renderer = {
        .kind = &helm, .manifests = manifests, .file = inputs->values.items[inputs->values.len - 1], .context = inputs};
    if (renderer_add(&renderer, err)) return true;
    return err->kind == ERROR_NOT_FOUND ? error_hint(err, "install helm, or give what it renders with --manifests -")
                                        : false;
}
