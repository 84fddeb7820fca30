#include "cli/handover.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/names.h"
#include "os/os.h"

/* A small kubectl is a wrapper script or another copy of us, and may call us again. So it alone gets this variable,
 * which lists the copies of us that the call has passed through. The real kubectl's environment is not touched. */
#define TRAIL_VARIABLE "KUBECTL_AUTOSCALE_TRAIL"
#define SMALLEST_REAL_KUBECTL (8 * MIB)
/* A wrapper may run a plugin that calls kubectl again, so only a long trail proves a loop. */
enum { MAX_TRAIL = 8 };

static struct short_text file_identity(const struct stat *file) {
    return short_printf("%jx:%jx", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino);
}

static const char *extended_trail(struct arena *arena, bool *looping) {
    struct buf trail = {0};
    struct stat self = {0};
    stat(os_executable_path(), &self);
    buf_add_text(&trail, getenv(TRAIL_VARIABLE));
    buf_separate(&trail, ",");
    buf_add_text(&trail, file_identity(&self).text);
    size_t length = 0;
    for (struct str rest = buf_str(&trail), entry; str_next(&rest, ',', &entry);) length++;
    *looping = length > MAX_TRAIL;
    return arena_take(arena, &trail);
}

static const char *find_kubectl(struct arena *arena, const char *trail, bool looping, bool *small) {
    for (struct str rest = str_of(getenv("PATH")), folder; str_next(&rest, ':', &folder);) {
        const char *path = arena_printf(arena, "%.*s/" NAME_KUBECTL, STR_ARG(folder));
        struct stat file;
        if (folder.len == 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, X_OK) != 0) continue;
        *small = file.st_size < SMALLEST_REAL_KUBECTL;
        if (!list_contains(trail, file_identity(&file).text) && !(looping && *small)) return path;
    }
    return NULL;
}

void handover_exec(char **argv, struct error *err) {
    struct arena arena = {0};
    bool looping, small = false;
    const char *trail = extended_trail(&arena, &looping);
    const char *path = find_kubectl(&arena, trail, looping, &small);
    if (path) {
        if (small) setenv(TRAIL_VARIABLE, trail, true);
        execv(path, argv);
        error_fill(err, ERROR_FAILED, "cannot run %s: %s", path, strerror(errno));
    } else {
        error_fill(
            err, ERROR_NOT_FOUND, "%s is a link to " NAME_OWN ", and %s; install kubectl, or add its folder to PATH",
            os_executable_path(), looping ? "the other kubectl on PATH calls it back" : "PATH has no other kubectl");
    }
    arena_release(&arena);
}
