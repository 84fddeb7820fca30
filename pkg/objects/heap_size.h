/* The heap that a container's spec lets its runtime grow to, however little it has used so far. */
#pragma once
#include "base/common.h"

struct json;

/* The largest of Java's -Xmx and its kin, GOMEMLIMIT and Node.js's --max-old-space-size, in the command, arguments and
 * literal environment, in MiB; 0 if there is none. A heap that follows the limit, as a percentage does, is not one. */
uint32_t heap_size_decode(const struct json *container);
