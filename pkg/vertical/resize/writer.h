/* Carries out one pod's decision. */
#pragma once
#include "engine/engine.h"
#include "model/sizing/resize_facts.h"

/* Stores the note and the pod's kills, and then asks for the resize, if there is one. Once the size has changed, only
 * they can tell what it was. Both writes fail if the pod has changed since it was read. A dry run sends no note. */
bool resize_write(const struct engine_env *env, struct arena *arena, const struct pod *pod,
                  const struct resize_decision *decision, struct error *err);
