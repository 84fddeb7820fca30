/* Writes the statuses that are due, and logs why each target moved. */
#pragma once
#include "vertical/recommender/pass.h"

/* With `exact`, bounds that have only drifted are written too. */
void statuses_write(struct vpa_pass *pass, struct cache *vpas, bool exact);
