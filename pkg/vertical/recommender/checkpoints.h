/* Saves history in VerticalPodAutoscalerCheckpoints, and deletes those that are of no more use. */
#pragma once
#include "vertical/recommender/pass.h"

/* Saves those with news that are due, or with `all` every one with news, stalest first, until the deadline. It needs no
 * served VPAs, so that it can run at shutdown. */
void checkpoints_save(struct vpa_pass *pass, const struct history_store *store, bool all, int64_t deadline);
/* Deletes those whose VPA has been gone for checkpoints-gc-interval. */
void checkpoints_collect(struct vpa_pass *pass, const struct history_store *store, const char *namespace);
/* Fails the pass for a request about checkpoints. */
void checkpoints_fail(struct vpa_pass *pass, struct error *err, const char *consequence);
