#include "cli/chart.h"

#include <math.h>

enum { AXIS_WIDTH = 9, EIGHTHS = 8 };

struct plot {
    const struct chart *chart;
    size_t width, height;
    double top;
};

static struct short_text value_text(const struct chart *chart, double value) {
    return chart->value_text ? chart->value_text(value) : short_printf(value < 1e4 ? "%.4g" : "%.0f", value);
}

static double largest(const struct chart *chart) {
    double top = 0;
    for (size_t s = 0; s < chart->series_count; s++)
        for (size_t i = 0; i < chart->series[s].count; i++)
            if (isfinite(chart->series[s].values[i])) top = fmax(top, chart->series[s].values[i]);
    for (size_t i = 0; i < chart->level_count; i++) top = fmax(top, chart->levels[i].value);
    return top > 0 ? top : 1;
}

static double value_in_column(const struct chart_series *series, size_t column, size_t width) {
    size_t from = column * series->count / width, to = MAX((column + 1) * series->count / width, from + 1);
    double value = NAN;
    for (size_t i = from; i < to && i < series->count; i++) value = fmax(value, series->values[i]);
    return value;
}

/* At least one, so that a zero differs from a gap. */
static long eighths_of(const struct plot *plot, double value) {
    return lround(fmax(1, ceil(fmin(value / plot->top, 1) * (double)(plot->height * EIGHTHS))));
}

/* Rows count from the bottom. */
static bool is_in_row(const struct plot *plot, double value, long row) {
    return !isnan(value) && (eighths_of(plot, value) - 1) / EIGHTHS == row;
}

static const char *series_mark(const struct plot *plot, const struct chart_series *series, long row, size_t column) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double value = value_in_column(series, column, plot->width);
    if (isnan(value)) return NULL;
    if (series->mark) return is_in_row(plot, value, row) ? series->mark : NULL;
    long filled = eighths_of(plot, value) - row * EIGHTHS;
    return filled > 0 ? bars[MIN(filled, (long)EIGHTHS) - 1] : NULL;
}

static void render_cell(const struct plot *plot, long row, size_t column, struct buf *out) {
    const struct chart *chart = plot->chart;
    const char *mark = " ";
    enum colour colour = COLOUR_NONE;
    for (const struct chart_level *level = chart->levels; level && level < chart->levels + chart->level_count; level++)
        if (is_in_row(plot, level->value, row)) mark = level->mark, colour = level->colour;
    for (size_t i = 0; i < chart->series_count; i++) {
        const char *drawn = series_mark(plot, &chart->series[i], row, column);
        if (drawn) mark = drawn, colour = chart->series[i].colour;
    }
    buf_add_coloured(out, colour, str_of(mark));
}

static void end_line(struct buf *out) {
    while (out->len && out->ptr[out->len - 1] == ' ') buf_truncate(out, out->len - 1);
    buf_add_char(out, '\n');
}

static void render_row(const struct plot *plot, long row, struct buf *out) {
    const struct chart *chart = plot->chart;
    bool is_top = row == (long)plot->height - 1;
    buf_printf(out, "%*s %s", AXIS_WIDTH, is_top ? value_text(chart, plot->top).text : "", is_top ? "┤" : "│");
    for (size_t column = 0; column < plot->width; column++) render_cell(plot, row, column, out);
    const char *separator = " ";
    for (size_t i = 0; i < chart->level_count; i++) {
        const struct chart_level *level = &chart->levels[i];
        if (!is_in_row(plot, level->value, row)) continue;
        buf_add_text(out, separator);
        buf_add_coloured(out, level->colour, str_of(level->label));
        buf_printf(out, " %s", value_text(chart, level->value).text);
        separator = ", ";
    }
    end_line(out);
}

static void render_foot(const struct plot *plot, struct buf *out) {
    const struct chart *chart = plot->chart;
    buf_printf(out, "%*s └", AXIS_WIDTH, "0");
    for (size_t column = 0; column < plot->width; column++) buf_add_text(out, "─");
    const char *start = text_or(chart->start_label, "");
    buf_printf(out, "\n%*s%s %*s", AXIS_WIDTH + 2, "", start, MAX((int)plot->width - (int)strlen(start) - 1, 0),
               text_or(chart->end_label, ""));
    end_line(out);
    int indent = AXIS_WIDTH + 2;
    size_t before = out->len;
    for (size_t i = 0; i < chart->series_count; i++) {
        const struct chart_series *series = &chart->series[i];
        if (text_empty(series->label)) continue;
        buf_printf(out, "%*s", indent, "");
        buf_add_coloured(out, series->colour, str_of(text_or(series->mark, "█")));
        buf_printf(out, " %s", series->label);
        indent = 3;
    }
    if (out->len > before) end_line(out);
}

void chart_render(const struct chart *chart, struct buf *out) {
    struct plot plot = {.chart = chart,
                        .width = chart->width ? MIN(chart->width, (size_t)CHART_MAX_WIDTH) : 60,
                        .height = chart->height ? MIN(chart->height, (size_t)CHART_MAX_HEIGHT) : 8,
                        .top = largest(chart)};
    for (long row = (long)plot.height - 1; row >= 0; row--) render_row(&plot, row, out);
    render_foot(&plot, out);
}
