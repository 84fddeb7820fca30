/* A kustomization that no other uses, built by the user's own kustomize, or else by kubectl's. */
#pragma once
#include "vertical/manifests/kustomizations.h"

/* Builds it, and adds its objects. */
bool overlay_read(struct manifests *manifests, struct kustomization *overlay, struct error *err);
