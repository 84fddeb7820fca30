/* The engine that adds and removes nodes. */
#pragma once
#include "engine/engine.h"

extern const struct engine nodes_engine;

/* Concludes the removals that a controller left half done. */
bool nodes_uninstall(struct kube *kube, const char *namespace, struct error *err);
