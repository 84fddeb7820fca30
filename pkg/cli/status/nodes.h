/* `status nodes`: what the nodes engine makes of the cluster now, worked out here with read access alone. */
#pragma once
#include "cli/command.h"

/* Whether the arguments are `nodes`, `nodes NAME` or `node/NAME`. */
bool status_is_about_nodes(const text_list *arguments);
/* With `watch` it ends only with the process. `check` sets the exit status if something needs attention. */
bool status_nodes(struct invocation *call, bool watch, bool check, struct error *err);
