/* The memory windows that are still open, as the text of an annotation on the checkpoint. Without them each restart
 * would count another peak for the same day, and a few restarts would outvote the real one. */
#pragma once
#include "vertical/recommender/ledger.h"

#define OPEN_PEAKS_ANNOTATION "kubectl-autoscale.dev/open-peaks"
#define OPEN_PEAKS_POINTER "/metadata/annotations/kubectl-autoscale.dev~1open-peaks"

/* "SAVED POD:LAST-SAMPLE:WINDOW-END:PEAK:OOM-PEAK ...". SAVED is the checkpoint's lastUpdateTime. */
const char *open_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved);
/* Ignores a text from any other time: the VPA recommender has rewritten that checkpoint without its open peaks. */
void open_peaks_restore(struct container_history *container, const char *text, int64_t saved);
