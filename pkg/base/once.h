/* Saying a thing once, however long it lasts, and again if it comes back. Both types start zeroed and take no lock. */
#pragma once
#include "base/arena.h"
#include "base/map.h"

/* One problem at a time. */
struct once {
    uint64_t said; /* The hash of the text, or 0. */
};

/* Remembers the text, and tells whether it differs from the last one. NULL or "" ends the problem and is never news. */
bool once_is_news(struct once *once, const char *text);
/* Logs a warning if it is news. */
void once_warn(struct once *once, const char *format, ...) PRINTF(2, 3);
static inline void once_clear(struct once *once) { once->said = 0; }

/* Many findings, each of which a pass over the cluster either meets again or forgets. */
struct once_set {
    struct once_pass {
        struct map findings;
        struct arena keys;
    } present, previous;
};

/* Notes a finding about a subject, such as a uid, and tells whether both this pass and the last one were without it. */
bool once_set_is_news(struct once_set *set, const char *subject, const char *finding);
/* Ends a pass. */
void once_set_sweep(struct once_set *set);
void once_set_release(struct once_set *set);
