/* Resizes the running pods of VPAs in the modes InPlace and InPlaceOrRecreate. It never evicts. */
#pragma once
#include "engine/engine.h"

extern const struct engine resize_engine;
