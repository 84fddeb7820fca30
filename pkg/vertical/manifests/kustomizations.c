#include "vertical/manifests/kustomizations.h"

#include "base/path.h"

/* Outside a git repository, overlays are looked for this deep beneath the folder that holds their base. */
enum { NEIGHBOURHOOD_DEPTH = 3 };

static const char *const file_names[] = {"kustomization.yaml", "kustomization.yml", "Kustomization"};

static bool is_file_name(const char *name) {
    for (size_t i = 0; i < COUNT(file_names); i++)
        if (text_equal(name, file_names[i])) return true;
    return false;
}

bool kustomization_is_file(const struct manifest_file *file) { return is_file_name(path_name(file->path)); }

static void add_reference(struct manifests *manifests, struct kustomization *user, const char *reference,
                          manifest_file_list *files) {
    struct arena *arena = &manifests->arena;
    if (!*reference || strchr(reference, '\n')) return;
    const char *path = path_join(arena, path_folder(arena, user->file->path), reference);
    struct manifest_file *file = manifest_file_at(&manifests->files, path);
    struct kustomization *base = file ? NULL : kustomization_in(manifests, path);
    if (file) *VEC_PUSH(arena, files) = file;
    if (!base) return;
    *VEC_PUSH(arena, &user->bases) = base;
    *VEC_PUSH(arena, &base->users) = user;
}

struct kustomization *kustomization_in(struct manifests *manifests, const char *folder) {
    struct arena *arena = &manifests->arena;
    const char *real = path_real(arena, folder);
    struct kustomization *kustomization = real ? map_get(&manifests->kustomizations, real) : NULL;
    if (kustomization || !real) return kustomization;
    struct manifest_file *file = NULL;
    for (size_t i = 0; !file && i < COUNT(file_names); i++)
        file = manifest_file_at(&manifests->files, path_join(arena, folder, file_names[i]));
    if (!file) return NULL;
    kustomization = ARENA_NEW(arena, struct kustomization);
    *kustomization = (struct kustomization){.file = file, .folder = real};
    map_put(&manifests->kustomizations, real, kustomization);
    const struct yaml_value *root = manifest_file_parse(&manifests->files, file);
    YAML_EACH (field, root) {
        bool lists_resources = list_contains("resources,bases,components", field->key);
        if (!lists_resources &&
            !list_contains("patches,patchesStrategicMerge,patchesJson6902,transformers", field->key))
            continue;
        VEC_EACH (entry, &field->value->members)
            add_reference(manifests, kustomization,
                          text_or(entry->value->value.text, yaml_get_text(entry->value, "path")),
                          lists_resources ? &kustomization->resources : &kustomization->patches);
    }
    return kustomization;
}

static void search(struct manifests *manifests, const char *folder, int depth) {
    struct arena arena = {0};
    struct error ignored;
    folder_entries entries;
    folder_list(&arena, folder, &entries, &ignored);
    VEC_EACH (entry, &entries) {
        if (entry->is_file && is_file_name(entry->name)) kustomization_in(manifests, folder);
        if (entry->is_folder && !entry->is_link && entry->name[0] != '.' && depth > 0)
            search(manifests, path_join(&arena, folder, entry->name), depth - 1);
    }
    arena_release(&arena);
}

static void search_around(struct manifests *manifests, const char *root, struct map *searched) {
    struct arena *arena = &manifests->arena;
    const char *folder = manifest_file_at(&manifests->files, root) ? path_folder(arena, root) : root;
    if (map_put(searched, arena_printf(arena, "from %s", folder), manifests)) return;
    const char *repository = path_git_root(arena, folder);
    if (!repository && !kustomization_in(manifests, folder) && !manifests->renderers.len) return;
    const char *top = repository ? repository : path_folder(arena, folder);
    if (!map_put(searched, top, manifests))
        search(manifests, top, repository ? MANIFESTS_MAX_DEPTH : NEIGHBOURHOOD_DEPTH);
}

static void protect(struct manifests *manifests, struct manifest_file *file, const struct kustomization *one,
                    const struct kustomization *other) {
    file->problem = arena_printf(
        &manifests->arena,
        "the file is shared by the overlays %s and %s; give one overlay with --manifests, and it gets a patch",
        path_folder(&manifests->arena, one->file->path), path_folder(&manifests->arena, other->file->path));
}

/* The nearest kustomization at or above this one that several others use, or NULL. */
static const struct kustomization *fork_above(const struct kustomization *kustomization) {
    for (int depth = 0; depth < MANIFESTS_MAX_DEPTH && kustomization->users.len == 1; depth++)
        kustomization = kustomization->users.items[0];
    return kustomization->users.len > 1 ? kustomization : NULL;
}

static void protect_files(struct manifests *manifests, struct kustomization *user, const manifest_file_list *files,
                          struct map *users) {
    const struct kustomization *fork = fork_above(user);
    VEC_EACH (file, files) {
        const struct kustomization *other = map_put(users, (*file)->real_path, user);
        if (fork)
            protect(manifests, *file, fork->users.items[0], fork->users.items[1]);
        else if (other && other != user)
            protect(manifests, *file, other, user);
    }
}

void kustomizations_protect_bases(struct manifests *manifests) {
    struct map searched = {0}, users = {0};
    VEC_EACH (root, &manifests->files.roots) search_around(manifests, *root, &searched);
    MAP_EACH (entry, &manifests->kustomizations) {
        struct kustomization *kustomization = entry->value;
        protect_files(manifests, kustomization, &(manifest_file_list){.items = &kustomization->file, .len = 1}, &users);
        protect_files(manifests, kustomization, &kustomization->resources, &users);
        protect_files(manifests, kustomization, &kustomization->patches, &users);
    }
    map_release(&searched);
    map_release(&users);
}
