/* Where an overlay sets sizes, and the patch that it gets for those that it does not set. */
#pragma once
#include "vertical/manifests/renderer.h"

/* The renderer's context is a struct kustomization. Sites are in its own resources, and in the patches that it alone
 * uses. */
void overlay_find_sites(const struct renderer *renderer, struct size_sites *sites);
/* Appends an inline patch to the kustomization. */
void overlay_add_patch(const struct renderer *renderer, const struct manifest_workload *workload,
                       struct drafts *drafts);
