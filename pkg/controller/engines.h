/* Every engine that the controller can run. */
#pragma once
#include "engine/engine.h"

enum { MAX_ENGINES = 4 };
/* The table ends with NULL. */
extern const struct engine *const engine_table[MAX_ENGINES + 1];
