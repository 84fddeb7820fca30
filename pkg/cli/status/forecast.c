#include "cli/status/forecast.h"

#include <math.h>

#include "cli/chart.h"
#include "usage/sources.h"

static struct short_text cpu_text(double value) { return amount_rounded_text(RESOURCE_CPU, amount_clamp(value)); }

static void draw(struct arena *arena, const struct container_history *container, text_list *lines) {
    const struct forecast *forecast = container->forecast;
    double use[HOURS_IN_DAY], request[HOURS_IN_DAY];
    int64_t present = forecast->last / TIME_HOUR;
    for (size_t i = 0; i < HOURS_IN_DAY - 1; i++) {
        const struct forecast_hour *hour = &forecast->hours[(present + 1 + (int64_t)i) % HOURS_IN_DAY];
        use[i] = hour->mean;
        request[i] = hour->request;
    }
    use[HOURS_IN_DAY - 1] = forecast->level;
    request[HOURS_IN_DAY - 1] = forecast->request ? (double)forecast->request : NAN;
    const struct chart_series series[] = {
        {.label = "use of the busiest pod", .values = use, .count = HOURS_IN_DAY, .colour = COLOUR_NONE},
        {.label = "request", .values = request, .count = HOURS_IN_DAY, .mark = "─", .colour = COLOUR_NONE}};
    struct buf text = {0};
    buf_printf(&text, "%s cpu follows the day:\n", container->name);
    chart_render(&(struct chart){.series = series,
                                 .series_count = COUNT(series),
                                 .width = 2 * HOURS_IN_DAY,
                                 .start_label = "a day ago",
                                 .end_label = "now",
                                 .value_text = cpu_text},
                 &text);
    for (struct str rest = str_trim(buf_str(&text)), line; str_next(&rest, '\n', &line);) {
        const char *copy = arena_str(arena, line);
        *VEC_PUSH(arena, lines) = copy;
    }
    buf_release(&text);
}

void status_draw_forecasts(struct status_report *report, const workload_usage_list *followers) {
    struct usage_query query = {
        .kube = report->kube, .settings = report->settings, .arena = report->arena, .workloads = *followers};
    struct error unreadable;
    usage_read(&usage_sources[USAGE_CHECKPOINTS], &query, &unreadable);
    VEC_EACH (usage, followers) {
        struct status_item *item = status_find(report, kube_vpas.kind, (*usage)->namespace, (*usage)->vpa->meta.name);
        HISTORY_EACH (container, (*usage)->history)
            if (container->forecast) draw(report->arena, container, &item->details);
        history_release((*usage)->history);
    }
}
