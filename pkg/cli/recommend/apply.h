/* `recommend --apply` and `--undo`: asking, writing the proposals, and telling what was written. */
#pragma once
#include "cli/recommend/phrases.h"

/* Asks unless `confirmed`. A proposal that fails is reported, and sets the exit status. */
bool recommend_apply(struct invocation *call, const struct report *report, bool confirmed, struct error *err);
