/* What nodes cost by the hour, in whatever currency the source uses. engine/price_reader.h fills a list. */
#pragma once
#include "base/id_map.h"
#include "model/pricing/node_kind.h"
#include "objects/node.h"
#include "settings/settings.h"

enum { HOURS_PER_MONTH = 730 };

enum price_source { PRICES_ASSUMED, PRICES_FILE, PRICES_OPENCOST };
/* "assumed", "file" or "opencost" */
const char *price_source_name(enum price_source source);

struct price_row {
    struct node_kind kind; /* An empty zone or capacity type stands for any. */
    double hourly;
    int64_t capacity[RESOURCE_COUNT]; /* 0 unless the file gives it. */
};

/* Zero is the list that assumes every price from the settings. */
struct price_list {
    enum price_source source;
    VEC(struct price_row *) rows;
    struct id_map by_kind, by_node; /* Of struct price_row. */
};

/* Returns the row that the list has for this kind, which is an earlier one if there was any. Text is borrowed. */
const struct price_row *prices_add(struct arena *arena, struct price_list *list, struct price_row row);
/* The price of one node by name. It also stands for nodes of the same kind that have none. */
void prices_add_node(struct arena *arena, struct price_list *list, const struct node *node, double hourly);

/* The most specific row for the kind, whatever the letter case, or NULL. */
const struct price_row *prices_find(const struct price_list *list, struct node_kind kind);
/* Of a node or a template of one. NaN if a file or OpenCost is the source and does not know it. */
double prices_of_node(const struct price_list *list, const struct settings *settings, const struct node *node);
/* What the settings' prices for a core, a GiB and a GPU give for these amounts. */
double prices_assumed(const struct settings *settings, const struct resource_list *amounts);
int64_t prices_count_gpus(const struct resource_list *amounts);
