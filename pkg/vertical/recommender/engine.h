/* The vertical engine: a drop-in for the VPA recommender. */
#pragma once
#include "engine/engine.h"

extern const struct engine vertical_engine;
