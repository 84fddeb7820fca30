/* Checks of the horizontal engine's settings. */
#include "base/timestamp.h"
#include "settings/rules.h"

bool check_whole_seconds(const char *text, struct error *err) {
    int64_t ms = 0;
    if (duration_parse(str_of(text), &ms) && ms % SECOND == 0) return true;
    return error_set(err, ERROR_INVALID, "%s is not a whole number of seconds", text);
}
