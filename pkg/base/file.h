/* Reading and writing whole files. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* The text lives in the arena and ends in NUL. A missing file is ERROR_NOT_FOUND; one over `limit` bytes is refused. */
bool file_read(struct arena *arena, const char *path, size_t limit, struct str *text, struct error *err);
/* The same for a file that the user named, where "-" is standard input. */
bool file_read_argument(struct arena *arena, const char *path, size_t limit, struct str *text, struct error *err);

/* Returns false with errno set. */
bool file_write_all(int fd, struct str text);
/* Makes a file that only its owner may read. It fails if anything is at that path. */
bool file_create(const char *path, struct str text, struct error *err);

/* What messages call such a file. */
static inline const char *file_argument_name(const char *path) {
    return text_equal(path, "-") ? "standard input" : path;
}
