/* The state of the strategy `follow`, as an annotation of the checkpoint. */
#pragma once
#include "base/arena.h"
#include "model/sizing/forecast.h"

#define FORECAST_ANNOTATION "kubectl-autoscale.dev/forecast"
const char *forecast_text(struct arena *arena, const struct forecast *forecast);
/* NULL if the text is empty or damaged. */
struct forecast *forecast_restore(const char *text);
