/* Writes the statuses that are due, and logs why each target moved. */
#pragma once
#include "vertical/recommender/pass.h"

/* With `exact`, bounds that have only drifted are written too. */
void statuses_write(struct vpa_pass *pass, struct cache *vpas, bool exact);
/* Gives the resize engine the advice behind each status. `may_write` is false while we stand by for a rival. */
void statuses_publish(const struct vpa_pass *pass, bool may_write);
