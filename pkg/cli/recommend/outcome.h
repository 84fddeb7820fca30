/* What comes of the proposals under --check, --apply, --undo and -o patch. */
#pragma once
#include "cli/recommend/phrases.h"

/* Fails if --check had too little usage to judge a workload by. One that is new or has no pods needs none. */
bool recommend_check_judged(struct invocation *call, const struct report *report, struct error *err);

/* Prints them, carries them out if that was asked for, and sets the exit status. `has_names` says that the user named
 * workloads one by one. */
bool recommend_conclude(struct invocation *call, struct report *report, double threshold, bool has_names,
                        struct error *err);
