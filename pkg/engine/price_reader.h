/* Fills a zeroed list of prices from a file or from OpenCost's series. All that it keeps is in the arena. */
#pragma once
#include "model/pricing/prices.h"
#include "prometheus/client.h"

enum { PRICES_MAX_ROWS = 500000 };

/* CSV with the columns instance-type and hourly, and optionally capacity-type, zone, cpu and memory. "-" is standard
 * input. Errors name the file and the line. */
bool prices_read_file(struct arena *arena, const char *path, struct price_list *list, struct error *err);
/* The same from text, as a ConfigMap holds it. */
bool prices_read_text(struct arena *arena, struct str text, struct price_list *list, struct error *err);

/* Prices these nodes by node_total_hourly_cost. If none of them has that series, the list stays as it is. `selector` is
 * the setting prometheus-selector. */
bool prices_read_opencost(struct arena *arena, struct prometheus *prometheus, const char *selector,
                          const struct node *const *nodes, size_t count, struct price_list *list, struct error *err);
