/* For commands: whether a controller looks after the policies. Neither holds if its state may not be read. */
#pragma once
#include "engine/published_state.h"

static inline bool horizontal_is_running(const struct controller_state *controller) {
    return !controller->read_only && controller_state_engine(controller, "horizontal") != NULL;
}

static inline bool horizontal_is_absent(const struct controller_state *controller) {
    return controller->presence != CONTROLLER_UNKNOWN && !horizontal_is_running(controller);
}
