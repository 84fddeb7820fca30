/* JSON merge patches (RFC 7386), applied here as the API server would apply them. */
#pragma once
#include "json/json.h"

/* The base may be NULL. The patch is well-formed JSON, as json_write makes it. */
const struct json *json_merge(struct arena *arena, const struct json *base, const char *patch);
