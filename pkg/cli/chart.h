/* A small text chart of series and level lines over time. */
#pragma once
#include "cli/output.h"

enum { CHART_MAX_WIDTH = 160, CHART_MAX_HEIGHT = 40 };

/* Later series are drawn over earlier ones. */
struct chart_series {
    const char *label;
    const double *values; /* evenly spaced; NaN is a gap. Values that share a column show as their largest */
    size_t count;
    const char *mark; /* one character; NULL draws filled bars */
    enum colour colour;
};

/* A horizontal line behind the series, named at its right end. */
struct chart_level {
    const char *label;
    double value;
    const char *mark; /* one character */
    enum colour colour;
};

struct chart {
    const struct chart_series *series;
    size_t series_count;
    const struct chart_level *levels;
    size_t level_count;
    size_t width, height;                          /* of the plot, in characters: 60 by 8 if 0 */
    const char *start_label, *end_label;           /* under the two ends of the time axis */
    struct short_text (*value_text)(double value); /* four significant digits if NULL */
};

/* Appends the plot, from 0 up to the largest value or level, then the time axis and a legend of the labelled series. */
void chart_render(const struct chart *chart, struct buf *out);
