#include "settings/freeze.h"

#include "base/timestamp.h"

static bool parse_end(const char *text, int64_t *until) {
    bool frozen = false;
    bool is_switch = !*text || str_to_bool(str_of(text), &frozen);
    *until = frozen ? TIME_NEVER : 0;
    return is_switch || timestamp_parse(str_of(text), until);
}

int64_t freeze_until(const struct settings *settings, int64_t now) {
    int64_t until;
    return parse_end(settings->freeze, &until) && until > now ? until : 0;
}

struct short_text freeze_text(int64_t until) {
    return short_printf("frozen until %s", until == TIME_NEVER ? "it is thawed" : timestamp_text(until).text);
}

bool check_freeze(const char *text, struct error *err) {
    int64_t until;
    return parse_end(text, &until) ||
           error_set(err, ERROR_INVALID,
                     "\"%s\" is not true, false or a time such as 2026-01-02T03:04:05Z; for a duration, use "
                     "`reconfigure --freeze=2h`",
                     text);
}
