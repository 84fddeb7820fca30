/* The part of a workload's object that a report keeps. */
#pragma once
#include "json/json.h"

/* As JSON, without kubectl's copy of the object, and with only those field managers that own its containers. An outline
 * of a container has what sizes and places it, and not what it runs. */
const char *report_manifest(struct arena *arena, const struct json *object, bool outlines_containers);
