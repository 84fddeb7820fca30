/* Chooses the objects that are node groups, and matches their machines with nodes. */
#pragma once
#include "nodes/capi/objects.h"

/* The status of a group's infrastructure template, or NULL. */
typedef const struct json *template_status_finder(void *context, const struct capi_scalable *group);
/* Adds the groups that the annotations or the settings ask for to the snapshot. */
void capi_add_groups(struct arena *arena, const struct snapshot *objects, const struct settings *settings,
                     template_status_finder *find_status, void *context, struct cluster_snapshot *snapshot);

/* A line for each listed name that is not that of exactly one group. */
text_list capi_check_list(struct arena *arena, const struct snapshot *objects, const group_bounds_list *listed);
