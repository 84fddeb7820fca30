/* The size to which a running pod goes back when its resizes are undone. Pure. */
#pragma once
#include "model/sizing/resources.h"

/* `present` with the sizes of their namesakes in `template`, as far as a running pod can take them and no harm is
 * foretold: a value is never removed, and a memory limit stays above the kills and the use in `goals`, which has one
 * entry for each present container. Nothing changes if the QoS class would. */
struct sized resize_return(struct arena *arena, const struct containers *present, const struct containers *template,
                           const struct size_goal *goals);
