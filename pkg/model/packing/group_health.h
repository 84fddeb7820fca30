/* Sorts machines and nodes by state, finds failed scale-ups, and halts scaling in an unhealthy cluster. */
#pragma once
#include "model/packing/planner.h"

void group_health_assess(struct planner *planner);
