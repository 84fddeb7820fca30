/* The annotations of a checkpoint. Each bears the checkpoint's lastUpdateTime, `saved`, so that we can tell when the
 * VPA recommender has rewritten the status since. */
#pragma once
#include "model/sizing/history.h"

/* The memory windows that are still open, as "SAVED POD:LAST-SAMPLE:WINDOW-END:PEAK:OOM-PEAK ...". Without them each
 * restart would count another peak for the same day, and a few restarts would outvote the real one. */
#define OPEN_PEAKS_ANNOTATION "kubectl-autoscale.dev/open-peaks"
const char *open_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved);
/* Ignores a text from any other time. */
void open_peaks_restore(struct container_history *container, const char *text, int64_t saved);

/* Each day's peaks and the OOM kills, in JSON. A histogram forgets both. */
#define DAILY_PEAKS_ANNOTATION "kubectl-autoscale.dev/daily-peaks"
const char *daily_peaks_text(struct arena *arena, const struct container_history *container, int64_t saved);
/* Returns whether the text tells of every sample that the checkpoint holds. */
bool daily_peaks_restore(struct container_history *container, const char *text, int64_t saved);
