/* Changes values in YAML or JSON, and leaves every other byte as it is. What is added takes the style around it. */
#pragma once
#include "base/id_map.h"
#include "json/yaml_source.h"

enum { YAML_MAX_KEYS = 16 };
struct yaml_path {
    const char *keys[YAML_MAX_KEYS];
    size_t len;
};

/* Where a path leads: the deepest value that exists, and the keys that are missing beneath it. */
struct yaml_place {
    const struct yaml_value *value;
    const char *const *missing;
    size_t missing_count;
};
struct yaml_place yaml_place_of(struct arena *arena, const struct yaml_value *from, const struct yaml_path *path);
/* Whether a scalar can stand there: nothing of another shape is in the way. */
bool yaml_place_is_open(const struct yaml_place *place);
/* How many paths lead there. An edit changes them all. */
size_t yaml_place_uses(const struct yaml_place *place);

/* The bytes from start to end give way to the text. */
struct yaml_splice {
    size_t start, end;
    const char *text;
    size_t order;
};
typedef VEC(struct yaml_splice) yaml_splices;

/* Set the first two, and the rest to zero. */
struct yaml_editor {
    struct arena *arena;
    const struct yaml_source *source;
    struct id_map edits; /* By the address of a value. */

    /* Results. */
    yaml_splices splices; /* In the order of the text. */
    struct str text;
};

/* Puts a string in an open place. */
void yaml_edit_set(struct yaml_editor *editor, const struct yaml_place *place, const char *text);
/* Appends to the list in an open place, which is made if it is missing. The element holds only strings. */
void yaml_edit_append(struct yaml_editor *editor, const struct yaml_place *place, const struct json *element);
/* Makes the new text, and reads it back. It fails, with "line N: ", unless just the edits have changed its meaning. */
bool yaml_edit_finish(struct yaml_editor *editor, struct error *err);
