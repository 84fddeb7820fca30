/* A container's history as a VerticalPodAutoscalerCheckpoint, both ways. The status is in the VPA recommender's format,
 * and what that has no room for is in our annotations. */
#pragma once
#include "model/sizing/history.h"
#include "json/json.h"

/* Merges the object into the history. One that cannot be used is ERROR_INVALID, and changes nothing. */
bool checkpoint_merge(struct container_history *into, const struct json *object, struct error *err);
/* Each appends a JSON object. */
void checkpoint_write_status(struct buf *out, const struct container_history *container, int64_t now);
void checkpoint_write_annotations(struct buf *out, const struct container_history *container, int64_t now);
