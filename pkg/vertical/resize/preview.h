/* What a dry run would have done, as the engine's memory, where `status` finds it. */
#pragma once
#include "vertical/resize/planner.h"

/* Adds a plan to an open JSON object, unless it resizes nothing or the object is full. */
void preview_add(struct buf *preview, const struct resize_plan *plan);

struct preview_entry {
    int64_t pods;      /* 0 if the VPA has no entry. */
    const char *first; /* The most urgent pod, and what it would get. */
};
/* From the parsed memory, which may be NULL. */
struct preview_entry preview_find(const struct json *preview, const struct vpa *vpa);
