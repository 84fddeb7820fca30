/* `reconfigure --nodes`: edits to the list of node groups in the ConfigMap's key `settings`. */
#pragma once
#include "cli/reconfigure/reconfigure.h"

/* Changes `data`, the ConfigMap's data to be. Where that has no list yet, the edits start from the controller's
 * --nodes, which the list is about to replace. */
bool reconfigure_nodes(const struct configuration *configuration, const text_list *edits, assignments *data,
                       struct error *err);
/* Warns of listed names that match no group. That is no failure, since the group may be yet to come. */
void reconfigure_check_groups(const struct configuration *configuration);
