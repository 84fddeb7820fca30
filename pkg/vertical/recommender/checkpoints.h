/* History stored in VerticalPodAutoscalerCheckpoints. */
#pragma once
#include "vertical/recommender/survey.h"

/* Takes in the checkpoints of the served VPAs whose history is not loaded yet. */
void checkpoints_load(struct survey *survey);
/* Saves those with news that are due, or with `all` every one with news, stalest first, until the deadline. It takes
 * the ledger, and needs no served VPAs, so that it can run at shutdown. */
void checkpoints_save(struct survey *survey, const struct ledger *ledger, bool all, int64_t deadline);
/* Deletes those whose VPA has been gone for checkpoints-gc-interval. */
void checkpoints_collect(struct survey *survey, const struct ledger *ledger, const char *namespace);
