/* Writes the statuses that are due, and logs why each target moved. */
#pragma once
#include "vertical/recommender/survey.h"

/* With `exact`, bounds that have only drifted are written too. */
void statuses_write(struct survey *survey, struct cache *vpas, bool exact);
