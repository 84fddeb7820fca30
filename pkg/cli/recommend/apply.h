/* `recommend --apply` and `--undo`: what is left alone, and asking before the rest is changed. */
#pragma once
#include "cli/recommend/phrases.h"

/* A workload that fails is reported, and sets the exit status. */
bool recommend_apply(struct invocation *call, struct report *report, struct error *err);
