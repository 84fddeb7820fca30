/* The setting `freeze`, which stops all that takes capacity away. Times are Unix milliseconds. */
#pragma once
#include "settings/settings.h"

/* When the freeze ends: TIME_NEVER if only a thaw ends it, and 0 if there is none at `now`. A thaw is a change of
 * settings, but the clock's end is not, so an engine asks for a pass at that time. */
int64_t freeze_until(const struct settings *settings, int64_t now);
/* For such an end: "frozen until 2026-01-02T03:04:05Z", or "frozen until it is thawed". */
struct short_text freeze_text(int64_t until);

/* For the table of settings. */
bool check_freeze(const char *text, struct error *err);
