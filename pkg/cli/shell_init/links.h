/* The folder of links that gives the binary its other names, and the shell code that puts it first on PATH. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* Under XDG_DATA_HOME or ~/.local/share. NULL on failure. */
const char *links_default_folder(struct arena *arena, struct error *err);
/* Creates what is missing and follows a binary that has moved. It refuses to replace anything that it did not make.
 * Returns the folder's absolute path, or NULL. */
const char *links_install(struct arena *arena, const char *folder, struct error *err);
/* Running the code twice changes nothing more. */
void links_path_code(const char *folder, bool for_fish, struct buf *out);
