#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_join(struct arena *arena, const char *folder, const char *name) {
    if (*name == '/' || text_equal(folder, ".")) return arena_text(arena, name);
    struct str stem = str_of(folder);
    str_strip_suffix(&stem, "/");
    return arena_printf(arena, "%.*s/%s", STR_ARG(stem), name);
}

const char *path_folder(struct arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return !slash ? "." : slash == path ? "/" : arena_str(arena, (struct str){path, (size_t)(slash - path)});
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_real(struct arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? arena_text(arena, real) : NULL;
}

const char *path_beneath(const char *folder, const char *path) {
    struct str stem = str_of(folder);
    str_strip_suffix(&stem, "/");
    if (strncmp(path, stem.ptr, stem.len) != 0) return NULL;
    return path[stem.len] == '/' ? path + stem.len + 1 : path[stem.len] ? NULL : "";
}

const char *path_git_root(struct arena *arena, const char *path) {
    for (; access(path_join(arena, path, ".git"), F_OK) != 0; path = path_folder(arena, path))
        if (*path != '/' || !path[1]) return NULL;
    return path;
}

static int compare_entries(const void *left, const void *right) {
    return strcmp(((const struct folder_entry *)left)->name, ((const struct folder_entry *)right)->name);
}

static struct folder_entry describe(struct arena *arena, DIR *folder, const struct dirent *found) {
    struct folder_entry entry = {.name = arena_text(arena, found->d_name),
                                 .is_folder = found->d_type == DT_DIR,
                                 .is_file = found->d_type == DT_REG};
    struct stat status;
    if (entry.is_folder || entry.is_file || fstatat(dirfd(folder), entry.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return entry;
    entry.is_link = S_ISLNK(status.st_mode);
    if (fstatat(dirfd(folder), entry.name, &status, 0) != 0) return entry;
    entry.is_folder = S_ISDIR(status.st_mode);
    entry.is_file = S_ISREG(status.st_mode);
    return entry;
}

bool folder_list(struct arena *arena, const char *path, folder_entries *entries, struct error *err) {
    *entries = (folder_entries){0};
    DIR *folder = opendir(path);
    if (!folder) return error_set(err, ERROR_FAILED, "cannot read the folder %s: %s", path, strerror(errno));
    for (const struct dirent *found; (found = readdir(folder));)
        if (!text_equal(found->d_name, ".") && !text_equal(found->d_name, ".."))
            *VEC_PUSH(arena, entries) = describe(arena, folder, found);
    closedir(folder);
    VEC_SORT(entries, compare_entries);
    return true;
}
