/* The steps of `recommend`. */
#pragma once
#include "cli/recommend/options.h"

bool recommend_run(struct invocation *call, struct error *err);
