/* Whether the VPA project's own recommender is serving the same VPAs. */
#pragma once
#include "vertical/recommender/survey.h"

/* If it is, err says how we know and what to do. */
bool rival_is_active(struct survey *survey, struct error *err);
