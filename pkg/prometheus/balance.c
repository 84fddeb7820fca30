#include "prometheus/balance.h"

#include <string.h>

enum { MAX_DEPTH = 256 };

static bool unpaired(const char *query, const char *at, const char *fault, struct error *err) {
    return error_set(err, ERROR_INVALID, "the query's %c at character %td %s", *at, at - query + 1, fault);
}

/* The closing quote, or the end of the text. A backslash is plain between backticks. */
static const char *end_of_string(const char *opening) {
    const char *at = opening + 1;
    for (; *at && *at != *opening; at++)
        if (*at == '\\' && at[1] && *opening != '`') at++;
    return at;
}

bool promql_check_balance(const char *query, struct error *err) {
    static const char openers[] = "([{", closers[] = ")]}";
    const char *open[MAX_DEPTH];
    size_t depth = 0;
    for (const char *at = query; *at; at++) {
        const char *closer = strchr(closers, *at);
        if (*at == '#') {
            at += strcspn(at, "\r\n") - 1;
        } else if (strchr("\"'`", *at)) {
            const char *end = end_of_string(at);
            if (!*end) return unpaired(query, at, "is never closed; check the shell's quoting too", err);
            at = end;
        } else if (strchr(openers, *at)) {
            if (depth == MAX_DEPTH) return true; /* Prometheus checks the rest. */
            open[depth++] = at;
        } else if (closer) {
            if (!depth) return unpaired(query, at, "closes nothing", err);
            if (*open[--depth] != openers[closer - closers])
                return unpaired(query, open[depth], "is never closed", err);
        }
    }
    return !depth || unpaired(query, open[depth - 1], "is never closed", err);
}
