/* What a group's annotations say of its bounds, its settings and its new nodes. */
#pragma once
#include "nodes/capi/objects.h"

bool capi_has_maximum(const struct capi_scalable *object);
/* These fail on a bad annotation, which the message names. */
bool capi_read_bounds(const struct capi_scalable *object, struct node_group *group, struct error *err);
bool capi_read_overrides(const struct capi_scalable *object, struct node_group *group, struct error *err);
/* Leaves the description NULL unless both CPU and memory are known. */
bool capi_describe(struct arena *arena, const struct capi_scalable *object, const struct json *template_status,
                   struct node_group *group, struct error *err);
