/* Renders the edited files, to prove that exactly the intended values change. */
#pragma once
#include "vertical/manifests/renderer.h"

/* Gives a problem to each of the renderer's edits that fails the proof. The rest have passed it together. */
void proof_run(const struct renderer *renderer);
