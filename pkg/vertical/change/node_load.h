/* Tells a node_room what the cluster's nodes carry, beyond the workloads of the report. */
#pragma once
#include "model/sizing/node_room.h"
#include "vertical/report/report.h"

/* From a pod template, but for its CPU and memory, which are those of `total`. */
struct pod_demand node_load_demand(struct arena *arena, const struct json *template, const struct sizes *total);
/* Adds the DaemonSets that the report lacks, and the static pods. Where we may not list them in every namespace, it
 * adds those of the report's own and fails with ERROR_FORBIDDEN. */
bool node_load_read_standing(struct report *report, struct node_room *room, struct error *err);
/* Adds every pod that has a node, with the same fallback. */
bool node_load_read_running(struct report *report, struct node_room *room, struct error *err);
