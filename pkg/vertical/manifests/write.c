#include "vertical/manifests/write.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

static bool write_failed(const struct manifest_file *file, struct error *err) {
    return error_set(err, ERROR_FAILED, "cannot write %s: %s", file->path, strerror(errno));
}

/* Writes the text beside the file, with the file's mode and, as far as we may, its owner. Returns its path or NULL. */
static const char *stage(struct arena *arena, const struct manifest_file *file, struct str text, struct error *err) {
    char *path = arena_printf(arena, "%s/.kubectl-autoscale.XXXXXX", path_folder(arena, file->real_path));
    struct stat status;
    int fd = lstat(file->real_path, &status) == 0 ? mkstemp(path) : -1;
    if (fd < 0) return write_failed(file, err), NULL;
    bool ok = (fchown(fd, status.st_uid, status.st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
              fchmod(fd, status.st_mode & ~S_IFMT) == 0 && file_write_all(fd, text);
    if (!ok) write_failed(file, err);
    if (close(fd) != 0 && ok) ok = write_failed(file, err);
    if (!ok) unlink(path);
    return ok ? path : NULL;
}

static bool is_unchanged(const struct manifest_file *file, struct error *err) {
    struct arena arena = {0};
    struct str text;
    bool ok = file_read(&arena, file->real_path, YAML_MAX_BYTES, &text, err) &&
              (str_equal(text, file->source.text) ||
               error_set(err, ERROR_CONFLICT, "%s has changed since it was read", file->path));
    arena_release(&arena);
    return ok;
}

static bool restore(struct arena *arena, const struct manifest_file *file) {
    struct error ignored;
    const char *staged = stage(arena, file, file->source.text, &ignored);
    return staged && (rename(staged, file->real_path) == 0 || (unlink(staged), false));
}

static bool replace_all(const struct drafts *drafts, struct error *err) {
    struct draft *const *all = drafts->list.items;
    const char **paths = ARENA_ARRAY(drafts->arena, const char *, drafts->list.len);
    size_t count = drafts->list.len, staged = 0, renamed = 0;
    while (staged < count && is_unchanged(all[staged]->file, err) &&
           (paths[staged] = stage(drafts->arena, all[staged]->file, all[staged]->editor.text, err)))
        staged++;
    while (staged == count && renamed < count &&
           (rename(paths[renamed], all[renamed]->file->real_path) == 0 || write_failed(all[renamed]->file, err)))
        renamed++;
    if (renamed == count) return true;
    for (size_t i = renamed; i < staged; i++) unlink(paths[i]);
    text_list stuck = {0};
    for (size_t i = 0; i < renamed; i++)
        if (!restore(drafts->arena, all[i]->file)) *VEC_PUSH(drafts->arena, &stuck) = all[i]->file->path;
    return stuck.len ? error_hint(err, "these keep their new sizes: %s", text_list_join(drafts->arena, &stuck, ", "))
                     : error_hint(err, "no file was changed, so see to that and run the command again");
}

bool drafts_write(const struct drafts *drafts, struct error *err) {
    /* An interrupt waits until every file is whole. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = replace_all(drafts, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}
