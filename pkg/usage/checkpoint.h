/* The status of a VerticalPodAutoscalerCheckpoint, in the VPA recommender's format, both ways. */
#pragma once
#include "model/sizing/aggregate.h"
#include "json/json.h"

/* Merges the stored history into the aggregate. One that cannot be used is ERROR_INVALID, and changes nothing. */
bool checkpoint_merge(struct aggregate *into, const struct json *status, struct error *err);
/* Appends the status as a JSON object. */
void checkpoint_write(struct buf *out, const struct aggregate *aggregate, int64_t now);
