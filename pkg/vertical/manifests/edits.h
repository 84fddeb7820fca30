/* The places in files where sizes are written, and new versions of those files. */
#pragma once
#include "vertical/manifests/manifests.h"

struct site_feed {
    struct size_edit *edit;
    enum size_part part;
};

/* A place for one quantity. */
struct size_site {
    struct manifest_file *file;
    struct yaml_place place;
    enum resource resource;
    const char *label; /* Its key, for people; may be NULL. */
    bool is_new;       /* No file gives it a value yet. */
    VEC(struct site_feed) feeds;
};

/* Set the arena, and the rest to zero. */
struct size_sites {
    struct arena *arena;
    VEC(struct size_site *) list;
    struct id_map by_place;
};
/* The one site at the end of a path. NULL if something of another shape is in the way. */
struct size_site *size_site_at(struct size_sites *sites, struct manifest_file *file, const struct yaml_value *from,
                               const struct yaml_path *path, enum resource resource);
/* The path with a part and a resource added, as in "requests.cpu". */
struct yaml_path size_path(struct yaml_path path, enum size_part part, enum resource resource);

static inline bool size_edit_changes(const struct size_edit *edit) {
    return edit->after[PART_REQUEST] != edit->before[PART_REQUEST] ||
           edit->after[PART_LIMIT] != edit->before[PART_LIMIT];
}
/* Whether this part is to be written to a file. */
bool size_edit_writes(const struct size_edit *edit, enum size_part part);
/* The edit that stands for all those that must be made together with this one. */
struct size_edit *size_edit_group(struct size_edit *edit);
void size_edit_join(struct size_edit *edit, struct size_edit *other);

/* A new version of a file. */
struct draft {
    struct manifest_file *file;
    struct yaml_editor editor;
};
/* Set the arena, and the rest to zero. */
struct drafts {
    struct arena *arena;
    VEC(struct draft *) list;
    struct id_map by_file;
};
struct yaml_editor *drafts_editor(struct drafts *drafts, struct manifest_file *file);
/* Takes those of the workload's edits that have sites. */
void drafts_add(struct drafts *drafts, const struct manifest_workload *workload);
/* Makes the new texts. */
bool drafts_finish(struct drafts *drafts, struct error *err);
