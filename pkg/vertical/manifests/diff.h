/* Drafts as a unified diff. */
#pragma once
#include "vertical/manifests/edits.h"

/* Appends a patch for `git apply`. Its paths start at the top of the repository or, outside one, at the present folder.
 */
void drafts_diff(const struct drafts *drafts, struct buf *out);
/* Appends the hunks of one finished editor. */
void diff_add_hunks(struct buf *out, const struct yaml_editor *editor);
