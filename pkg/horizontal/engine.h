/* The horizontal engine: it keeps every ScalePolicy in force. */
#pragma once
#include "engine/engine.h"

extern const struct engine horizontal_engine;
