/* Feeds live usage from the metrics API into the served VPAs' histories. */
#pragma once
#include "vertical/recommender/survey.h"

/* With `only_new`, just the VPAs that have never been sampled, so that a pass between two regular ones counts nothing
 * twice. Returns whether it asked the metrics API, and then *err tells how that went. */
bool sample_usage(struct survey *survey, bool only_new, struct error *err);
