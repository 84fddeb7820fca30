#include "controller/engines.h"

#include "horizontal/engine.h"
#include "nodes/engine.h"
#include "vertical/recommender/engine.h"
#include "vertical/resize/engine.h"

const struct engine *const engine_table[MAX_ENGINES + 1] = {
    &vertical_engine,
    &horizontal_engine,
    &resize_engine,
    &nodes_engine,
};
