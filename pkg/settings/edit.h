/* Changes to the ConfigMap's data, as people write them. A change with a NULL value removes its key. */
#pragma once
#include "settings/settings.h"

enum { SETTINGS_FILE_MAX_BYTES = 1 << 20 };

/* Adds KEY=VALUE or KEY-. Fails with ERROR_USAGE. */
bool changes_parse_word(struct arena *arena, struct str word, assignments *changes, struct error *err);
/* Adds the settings of a file: a ConfigMap, a YAML or JSON mapping, or lines of KEY=VALUE, which may be written as
 * flags. Errors name the line. */
bool changes_parse_file(struct arena *arena, struct str text, assignments *changes, struct error *err);

assignments changes_apply(struct arena *arena, const assignments *data, const assignments *changes);
/* The changes that turn one into the other. */
assignments changes_between(struct arena *arena, const assignments *before, const assignments *after);
