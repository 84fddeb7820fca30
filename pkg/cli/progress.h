/* One line on standard error that tells how far long work has come. It shows only on a terminal, and only once the
 * work has taken a moment. For the main thread. */
#pragma once
#include "base/common.h"

/* Cheap enough to call for every item. With a total of 0 it shows the count alone. */
void progress_show(const char *activity, int64_t done, int64_t total);
/* Erases the line. Call it before printing anything else. */
void progress_clear(void);
