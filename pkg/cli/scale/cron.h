/* From a pair of cron expressions, one that starts a window and one that ends it, to schedules. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* Adds texts such as "Mon-Fri 08:00-18:00 SUFFIX". Fails with ERROR_INVALID unless both recur each week. */
bool cron_add_schedules(struct arena *arena, const char *start, const char *end, const char *suffix,
                        text_list *schedules, struct error *err);
