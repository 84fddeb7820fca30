/* The files that hold manifests: finding them, reading each once, and knowing which may be written. */
#pragma once
#include "base/map.h"
#include "json/yaml_source.h"

enum { MANIFESTS_MAX_DEPTH = 64 /* of folders */ };

struct manifest_file {
    const char *path;      /* For messages. */
    const char *real_path; /* Absolute, and through no link; "" for standard input. */
    struct yaml_source source;
    const char *syntax_error; /* "line N: ...", or NULL. There are then no documents. */
    const char *problem;      /* Why it is not to be edited, and what to do; or NULL. */
    bool is_loaded, is_found;
};
typedef VEC(struct manifest_file *) manifest_file_list;

/* Set the arena, and the rest to zero. */
struct manifest_files {
    struct arena *arena;
    manifest_file_list found; /* Under the paths that were given, in order. */
    text_list notes;          /* Of what was passed over. */
    text_list roots;          /* The real paths under which files may be written. */
    struct map by_real_path;
};
void manifest_files_release(struct manifest_files *files);

/* Takes a path that the user gave: a file, "-", or a folder, in which it finds the YAML and JSON files at any depth.
 * Hidden folders, linked folders and the templates of Helm charts are passed over. */
bool manifest_files_add(struct manifest_files *files, const char *path, struct error *err);
/* Allows a file to be written. Its own name is not resolved, so a link gives no leave to write where it leads. */
void manifest_files_allow(struct manifest_files *files, const char *path);
/* The one record of the file at a path, which is not yet read. NULL if there is no such file. */
struct manifest_file *manifest_file_at(struct manifest_files *files, const char *path);
/* Reads its text, unless that is done. */
bool manifest_file_load(struct manifest_files *files, struct manifest_file *file, struct error *err);
/* Fills in its documents or its syntax error, unless that is done, and returns the first document or NULL. */
struct yaml_value *manifest_file_parse(struct manifest_files *files, struct manifest_file *file);
/* "deploy/web.yaml:12" */
const char *manifest_file_position(struct arena *arena, const struct manifest_file *file, unsigned line);
