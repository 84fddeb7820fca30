#include "vertical/manifests/files.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"

void manifest_files_release(struct manifest_files *files) { map_release(&files->by_real_path); }

static struct manifest_file *record_of(struct manifest_files *files, const char *path, const char *real_path) {
    struct manifest_file *file = map_get(&files->by_real_path, real_path);
    if (file) return file;
    file = ARENA_NEW(files->arena, struct manifest_file);
    *file = (struct manifest_file){.path = path, .real_path = real_path};
    map_put(&files->by_real_path, real_path, file);
    return file;
}

struct manifest_file *manifest_file_at(struct manifest_files *files, const char *path) {
    const char *real_path = path_real(files->arena, path);
    struct stat status;
    return real_path && stat(real_path, &status) == 0 && S_ISREG(status.st_mode) ? record_of(files, path, real_path)
                                                                                 : NULL;
}

static void note_found(struct manifest_files *files, struct manifest_file *file) {
    if (!file || file->is_found) return;
    file->is_found = true;
    *VEC_PUSH(files->arena, &files->found) = file;
}

static bool has_manifest_name(const char *name) {
    struct str ending = str_of(strrchr(name, '.'));
    return str_is_nocase(ending, ".yaml") || str_is_nocase(ending, ".yml") || str_is_nocase(ending, ".json") ||
           text_equal(name, "Kustomization");
}

static bool add_folder(struct manifest_files *files, const char *path, const char *real_path, int depth,
                       struct error *err) {
    struct arena *arena = files->arena;
    folder_entries entries;
    if (depth > MANIFESTS_MAX_DEPTH) return error_set(err, ERROR_INVALID, "%s is more than 64 folders deep", path);
    if (!folder_list(arena, path, &entries, err)) return false;
    bool is_chart = false;
    VEC_EACH (entry, &entries) is_chart |= text_equal(entry->name, "Chart.yaml");
    VEC_EACH (entry, &entries) {
        if (entry->is_folder ? entry->name[0] == '.' : !entry->is_file || !has_manifest_name(entry->name)) continue;
        const char *inner = path_join(arena, path, entry->name), *real = path_join(arena, real_path, entry->name);
        if (entry->is_file)
            note_found(files, entry->is_link ? manifest_file_at(files, inner) : record_of(files, inner, real));
        else if (entry->is_link)
            *VEC_PUSH(arena, &files->notes) = arena_printf(
                arena, "%s is a link to a folder, and is passed over; give its own path to include it.", inner);
        else if (is_chart && text_equal(entry->name, "templates"))
            *VEC_PUSH(arena, &files->notes) =
                arena_printf(arena, "%s is a Helm chart, whose templates are passed over; give it with --chart.", path);
        else if (!add_folder(files, inner, real, depth + 1, err))
            return false;
    }
    return true;
}

void manifest_files_allow(struct manifest_files *files, const char *path) {
    const char *folder = path_real(files->arena, path_folder(files->arena, path));
    if (folder) *VEC_PUSH(files->arena, &files->roots) = path_join(files->arena, folder, path_name(path));
}

bool manifest_files_add(struct manifest_files *files, const char *path, struct error *err) {
    struct arena *arena = files->arena;
    struct stat status = {0};
    if (!text_equal(path, "-") && stat(path, &status) != 0)
        return error_set(err, ERROR_NOT_FOUND, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
        struct manifest_file *piped = ARENA_NEW(arena, struct manifest_file);
        *piped = (struct manifest_file){.path = file_argument_name(path),
                                        .real_path = "",
                                        .is_loaded = true,
                                        .problem = "it is not a file; give the files from which it is made"};
        note_found(files, piped);
        return file_read_argument(arena, path, YAML_MAX_BYTES, &piped->source.text, err);
    }
    if (S_ISREG(status.st_mode)) {
        manifest_files_allow(files, path);
        note_found(files, manifest_file_at(files, path));
        return true;
    }
    const char *folder = path_real(arena, path);
    if (!folder) return error_set(err, ERROR_FAILED, "cannot read %s: %s", path, strerror(errno));
    *VEC_PUSH(arena, &files->roots) = folder;
    return add_folder(files, path, folder, 0, err);
}

bool manifest_file_load(struct manifest_files *files, struct manifest_file *file, struct error *err) {
    return file->is_loaded ||
           (file->is_loaded = file_read(files->arena, file->path, YAML_MAX_BYTES, &file->source.text, err));
}

static const char *problem_of(const struct manifest_files *files, const struct manifest_file *file) {
    VEC_EACH (document, &file->source.documents)
        if (yaml_get(yaml_get(*document, "sops"), "mac"))
            return "the file is encrypted with SOPS, which would refuse it after any edit; change it with `sops edit`";
    if (!file->source.is_utf8) return "the file is UTF-16; save it as UTF-8";
    VEC_EACH (root, &files->roots)
        if (path_beneath(*root, file->real_path)) return NULL;
    return arena_printf(files->arena, "the file is %s, outside the paths that were given; give that path too",
                        file->real_path);
}

struct yaml_value *manifest_file_parse(struct manifest_files *files, struct manifest_file *file) {
    struct error err;
    if (!file->source.documents.len && !file->syntax_error) {
        if (!manifest_file_load(files, file, &err) ||
            !yaml_source_parse(files->arena, file->source.text, &file->source, &err)) {
            file->syntax_error = arena_text(files->arena, err.message);
            file->source.documents.len = 0;
        } else if (!file->problem) {
            file->problem = problem_of(files, file);
        }
    }
    return file->syntax_error ? NULL : file->source.documents.items[0];
}

const char *manifest_file_position(struct arena *arena, const struct manifest_file *file, unsigned line) {
    return arena_printf(arena, "%s:%u", file->path, line);
}
