#include "vertical/manifests/overlay.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vertical/manifests/overlay_patches.h"

/* kustomize reads only files, so drafts are built in a mirror of the tree: a scratch folder that has them at their own
 * paths, and links to all the rest. A link that cannot be made, mostly because it is there already, is passed over. */
struct mirror {
    struct arena *arena;
    const char *top;
    VEC(const struct kustomization *) kustomizations;
};

static char *mirror_path(const struct mirror *mirror, const char *real_path) {
    char *path = arena_printf(mirror->arena, "%s%s", mirror->top, real_path);
    for (char *slash = path + strlen(mirror->top); (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return path;
}

static void mirror_folders(struct mirror *mirror, const struct kustomization *kustomization) {
    VEC_EACH (known, &mirror->kustomizations)
        if (*known == kustomization) return;
    *VEC_PUSH(mirror->arena, &mirror->kustomizations) = kustomization;
    mkdir(mirror_path(mirror, kustomization->folder), S_IRWXU);
    VEC_EACH (base, &kustomization->bases) mirror_folders(mirror, *base);
}

/* Where a folder is in the mirror already, for the sake of a draft or a base, its entries are linked instead. */
static void mirror_entries(const struct mirror *mirror, const char *folder) {
    struct error ignored;
    folder_entries entries;
    folder_list(mirror->arena, folder, &entries, &ignored);
    VEC_EACH (entry, &entries) {
        const char *real = path_join(mirror->arena, folder, entry->name),
                   *link = arena_printf(mirror->arena, "%s%s", mirror->top, real);
        struct stat status;
        if (symlink(real, link) != 0 && lstat(link, &status) == 0 && S_ISDIR(status.st_mode))
            mirror_entries(mirror, real);
    }
}

/* The deepest folder that holds all the kustomizations. */
static const char *common_folder(const struct mirror *mirror) {
    const char *common = mirror->kustomizations.items[0]->folder;
    VEC_EACH (each, &mirror->kustomizations)
        while (!path_beneath(common, (*each)->folder)) common = path_folder(mirror->arena, common);
    return common;
}

static bool make_mirror(const struct kustomization *overlay, const struct drafts *drafts, const char *top,
                        struct error *err) {
    struct mirror mirror = {.arena = drafts->arena, .top = top};
    VEC_EACH (draft, &drafts->list)
        if (!file_create(mirror_path(&mirror, (*draft)->file->real_path), (*draft)->editor.text, err)) return false;
    mirror_folders(&mirror, overlay);
    mirror_entries(&mirror, common_folder(&mirror));
    return true;
}

static bool run_kustomize(const struct renderer *renderer, const struct drafts *drafts, const char *scratch,
                          struct buf *output, struct error *err) {
    const struct kustomization *overlay = renderer->context;
    if (scratch && !make_mirror(overlay, drafts, scratch, err)) return false;
    /* The mirror's links lead out of it. The files as they are have been built under the usual restrictions. */
    const char *words[] = {
        "kustomize", "build", arena_printf(drafts->arena, "%s%s", text_or(scratch, ""), overlay->folder),
        scratch ? "--load-restrictor=LoadRestrictionsNone" : "--load-restrictor=LoadRestrictionsRootOnly"};
    text_list arguments = {.items = words, .len = COUNT(words), .cap = COUNT(words)};
    if (renderer_run_program(drafts->arena, arguments, output, err)) return true;
    if (err->kind != ERROR_NOT_FOUND) return false;
    words[0] = "kubectl", words[1] = "kustomize";
    if (renderer_run_program(drafts->arena, arguments, output, err)) return true;
    return err->kind == ERROR_NOT_FOUND
               ? error_set(err, ERROR_NOT_FOUND, "neither kustomize nor kubectl was found; install one")
               : false;
}

bool overlay_read(struct manifests *manifests, struct kustomization *overlay, struct error *err) {
    static const struct renderer_kind kustomize = {
        .run = run_kustomize, .find_sites = overlay_find_sites, .add_patch = overlay_add_patch};
    return renderer_add(
        &(struct renderer){.kind = &kustomize, .manifests = manifests, .file = overlay->file, .context = overlay}, err);
}
