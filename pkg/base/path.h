/* Paths and folders. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* An absolute `name` stands alone, and so does one in the folder ".". */
const char *path_join(struct arena *arena, const char *folder, const char *name);
const char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* Absolute and through no link. NULL, with errno set, if nothing is there. */
const char *path_real(struct arena *arena, const char *path);
/* What follows the folder in a path beneath it, "" for the folder itself, and NULL for any other. Both are real. */
const char *path_beneath(const char *folder, const char *path);
/* The top of the git working tree that holds a real path, or NULL. */
const char *path_git_root(struct arena *arena, const char *path);

struct folder_entry {
    const char *name;
    bool is_link;
    bool is_folder, is_file; /* Of what a link leads to. */
};
typedef VEC(struct folder_entry) folder_entries;
/* In the order of their names, without "." and "..". */
bool folder_list(struct arena *arena, const char *path, folder_entries *entries, struct error *err);
