/* Finds which place in a renderer's files feeds which container, by rendering a telltale quantity from each. */
#pragma once
#include "vertical/manifests/renderer.h"

/* Gives sites to the edits of the renderer's workloads, and adds those that it tried to `sites`, which starts empty.
 * It fails only if no rendering succeeds. */
bool trace_sites(const struct renderer *renderer, struct size_sites *sites, struct error *err);
