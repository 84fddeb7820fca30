/* The body of a pull request. */
#pragma once
#include "cli/recommend/file_changes.h"

/* It stays within the 65,536 characters that GitHub allows, and says how much it leaves out. */
void recommend_write_markdown(const struct report *report, const struct file_changes *changes, struct buf *out);
