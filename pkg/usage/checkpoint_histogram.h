/* A histogram in the JSON of the VPA recommender's checkpoints, both ways. */
#pragma once
#include "model/sizing/histogram.h"
#include "json/json.h"

/* One that cannot be used is ERROR_INVALID. */
bool checkpoint_histogram_read(const struct json *histogram, struct stored_histogram *stored, struct error *err);
/* Appends "key":{...}. */
void checkpoint_histogram_write(struct buf *out, const char *key, const struct histogram *histogram);
/* Appends "key":"time", or null for a time that is not set. */
void checkpoint_time_write(struct buf *out, const char *key, int64_t time);
