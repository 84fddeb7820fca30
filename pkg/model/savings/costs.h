/* Shares the price of nodes out among their pods. Money is by the month, and nodes without a price count as nothing. */
#pragma once
#include "model/savings/repack.h"
#include "model/savings/workload.h"

struct cost_key {
    enum { COST_BY_NAMESPACE, COST_BY_GROUP, COST_BY_LABEL } by;
    const char *label; /* The pod's, else its workload's, else its namespace's. */
};

struct cost_row {
    const char *name;
    double monthly[STAGE_COUNT];
};

/* Set the first three, and the rest to zero. */
struct cost_sheet {
    struct arena *arena;
    const struct fleet *fleet;
    const struct settings *settings;
    struct cost_key key;

    VEC(struct cost_row *) rows;
    struct cost_row idle, total;
    struct id_map by_name;
};

/* Adds a layout that is in force for this share of the hours. */
void cost_sheet_add(struct cost_sheet *sheet, const struct layout *layout, double share_of_hours);
/* Rounds to cents, so that the rows and the idle one add up to the total exactly, and puts the dearest first. */
void cost_sheet_finish(struct cost_sheet *sheet);

/* A node's price is divided among CPU, memory and GPUs in the ratio of their assumed prices. */
double cost_of_pod(const struct settings *settings, const struct layout *layout, const struct layout_pod *pod);
/* The average over the nodes that have a price. With no fleet, or no such node, the assumed prices. */
struct unit_prices cost_of_units(const struct settings *settings, const struct fleet *fleet);
