/* Feeds the served VPAs' histories from the sources of usage. */
#pragma once
#include "prometheus/client.h"
#include "vertical/recommender/pass.h"

/* Reads the past of those whose history is not loaded yet: from Prometheus or, if that is NULL, from checkpoints. */
void feed_stored_history(struct vpa_pass *pass, struct prometheus *prometheus);
/* With `only_new`, it samples just the VPAs that have never been sampled, so that a pass between two regular ones
 * counts nothing twice. Returns whether it asked the metrics API, and then *err tells how that went. */
bool feed_live_usage(struct vpa_pass *pass, bool only_new, struct error *err);
