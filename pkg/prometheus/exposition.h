/* Sums one metric out of Prometheus's text format (or OpenMetrics text), from bytes cut anywhere. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

enum { EXPOSITION_MAX_LINE_BYTES = 16 << 10, EXPOSITION_MAX_BYTES = 16 << 20, SERIES_MAX_MATCHERS = 8 };

/* NAME or NAME{label="value",other!="value"}. Values stay escaped as written, as they are in the text format. */
struct series_selector {
    struct str name;
    struct label_matcher {
        struct str label, value;
        bool negated;
    } matchers[SERIES_MAX_MATCHERS];
    size_t matcher_count;
};
/* Borrows the text. */
bool series_selector_parse(struct str text, struct series_selector *selector, struct error *err);

/* Set the selector, and the rest to zero. */
struct exposition {
    const struct series_selector *selector;
    double sum;
    size_t series; /* how many matched */
    bool declared; /* the text has the metric's name, if only in a TYPE line or with other labels */

    /* Private. */
    struct buf line;
    size_t bytes;
    bool overlong;
};

/* Only the lines of the wanted metric are checked. One that is malformed, too long or not a finite number fails with
 * ERROR_INVALID, as does a text over EXPOSITION_MAX_BYTES. */
bool exposition_feed(struct exposition *exposition, struct str bytes, struct error *err);
/* Takes a last line that has no line end. Fails with ERROR_NOT_FOUND if the metric was not declared. A declared metric
 * with no matching series sums to 0: client libraries leave a labelled series out until its first use. */
bool exposition_finish(struct exposition *exposition, struct error *err);
void exposition_release(struct exposition *exposition);
