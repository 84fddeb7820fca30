#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_failed(const char *name, struct error *err) {
    return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot read %s: %s", name,
                     strerror(errno));
}

static bool read_all(struct arena *arena, int fd, const char *name, size_t limit, struct str *text, struct error *err) {
    struct buf all = {0};
    ssize_t got;
    do {
        buf_reserve(&all, 4096);
        got = read(fd, all.ptr + all.len, all.cap - all.len - 1);
        if (got > 0) all.len += (size_t)got;
    } while ((got > 0 || (got < 0 && errno == EINTR)) && all.len <= limit);
    bool ok = got < 0 ? read_failed(name, err)
              : all.len > limit
                  ? error_set(err, ERROR_INVALID, "%s is larger than the limit of %zu KiB", name, limit / 1024)
                  : true;
    if (ok) *text = (struct str){arena_str(arena, buf_str(&all)), all.len};
    buf_release(&all);
    return ok;
}

bool file_read(struct arena *arena, const char *path, size_t limit, struct str *text, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return read_failed(path, err);
    bool ok = read_all(arena, fd, path, limit, text, err);
    close(fd);
    return ok;
}

bool file_read_argument(struct arena *arena, const char *path, size_t limit, struct str *text, struct error *err) {
    if (text_equal(path, "-")) return read_all(arena, STDIN_FILENO, file_argument_name(path), limit, text, err);
    return file_read(arena, path, limit, text, err);
}

bool file_write_all(int fd, struct str text) {
    while (text.len) {
        ssize_t written = write(fd, text.ptr, text.len);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) text = (struct str){text.ptr + written, text.len - (size_t)written};
    }
    return true;
}

bool file_create(const char *path, struct str text, struct error *err) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = (fd >= 0 && file_write_all(fd, text)) ||
              error_set(err, ERROR_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0) close(fd);
    return ok;
}
