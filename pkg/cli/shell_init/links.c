#include "cli/shell_init/links.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/names.h"
#include "os/os.h"

enum { FOLDER_MODE = 0755 };

const char *links_default_folder(struct arena *arena, struct error *err) {
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && data[0] == '/') return arena_printf(arena, "%s/" NAME_OWN "/bin", data);
    if (!text_empty(home)) return arena_printf(arena, "%s/.local/share/" NAME_OWN "/bin", home);
    error_fill(err, ERROR_FAILED, "HOME is not set; name a folder for the links with --dir");
    return NULL;
}

static bool make_folders(struct arena *arena, const char *folder, struct error *err) {
    for (size_t end = 1; end <= strlen(folder); end++) {
        if (folder[end] != '/' && folder[end] != '\0') continue;
        const char *path = arena_str(arena, (struct str){folder, end});
        if (mkdir(path, FOLDER_MODE) != 0 && errno != EEXIST)
            return error_set(err, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));
    }
    return true;
}

static const char *absolute_path(struct arena *arena, const char *path, struct error *err) {
    const char *resolved = realpath(path, arena_alloc(arena, PATH_MAX));
    if (!resolved) error_fill(err, ERROR_FAILED, "cannot resolve %s: %s", path, strerror(errno));
    return resolved;
}

/* Several shells may start at once, so a link appears or changes in one step. */
static bool place_link(struct arena *arena, const char *folder, const char *name, const char *target, bool may_move,
                       struct error *err) {
    const char *path = arena_printf(arena, "%s/%s", folder, name);
    if (text_equal(path, target) || symlink(target, path) == 0) return true;
    if (errno != EEXIST) return error_set(err, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));
    char present[PATH_MAX] = "";
    bool is_link = readlink(path, present, sizeof(present) - 1) > 0;
    if (text_equal(present, target)) return true;
    if (!is_link || !may_move)
        return error_set(err, ERROR_EXISTS,
                         "%s exists and is not our link; move it, or choose another folder with --dir", path);
    const char *draft = arena_printf(arena, "%s.%d", path, getpid());
    if (symlink(target, draft) == 0 && rename(draft, path) == 0) return true;
    return error_set(err, ERROR_FAILED, "cannot replace %s: %s", path, strerror(errno));
}

const char *links_install(struct arena *arena, const char *folder, struct error *err) {
    /* These point to their neighbour, which tells them from a kubectl of the user's. */
    static const char *const aliases[] = {NAME_KUBECTL, NAME_PLUGIN, NAME_COMPLETER};
    if (strchr(folder, ':')) {
        error_fill(err, ERROR_FAILED, "PATH cannot hold %s, which has a colon; choose another folder with --dir",
                   folder);
        return NULL;
    }
    const char *self = absolute_path(arena, os_executable_path(), err);
    if (!self || !make_folders(arena, folder, err)) return NULL;
    folder = absolute_path(arena, folder, err);
    if (!folder) return NULL;
    for (size_t i = 0; i < COUNT(aliases); i++)
        if (!place_link(arena, folder, aliases[i], NAME_OWN, false, err)) return NULL;
    return place_link(arena, folder, NAME_OWN, self, true, err) ? folder : NULL;
}

void links_path_code(const char *folder, bool for_fish, struct buf *out) {
    /* Outside quotes, a backslash means the same in all these shells. */
    struct buf quoted = {0};
    buf_add_char(&quoted, '\'');
    for (const char *c = folder; *c; c++) buf_printf(&quoted, strchr("'\\", *c) ? "'\\%c'" : "%c", *c);
    buf_add_char(&quoted, '\'');
    if (for_fish)
        buf_printf(out, "test \"$PATH[1]\" = %s; or set -gx PATH %s $PATH\n", quoted.ptr, quoted.ptr);
    else
        buf_printf(out, "[ \"${PATH%%%%:*}\" = %s ] || export PATH=%s:\"$PATH\"\n", quoted.ptr, quoted.ptr);
    buf_release(&quoted);
}
