/* Each served workload's targets, requests and replicas at /metrics. There may be tens of thousands, so they are kept
 * as numbers and become text only when they are scraped. */
#pragma once
#include "vertical/recommender/pass.h"

struct gauges;
struct gauges *gauges_open(void);
void gauges_close(struct gauges *gauges);
/* Call it once the statuses are written. */
void gauges_update(struct gauges *gauges, const struct vpa_pass *pass, struct cache *vpas);
