/* What comes of the proposals under --check, --apply, --undo and -o patch. */
#pragma once
#include "cli/recommend/phrases.h"

/* Prints them, carries them out if that was asked for, and sets the exit status. `has_names` says that the user named
 * workloads one by one. */
bool recommend_conclude(struct invocation *call, struct report *report, double threshold, bool has_names,
                        struct error *err);
