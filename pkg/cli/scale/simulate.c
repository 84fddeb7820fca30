/* `scale --simulate`: printing a replayed trace. */
#include <math.h>
#include <unistd.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "cli/chart.h"
#include "cli/scale/session.h"
#include "cli/scale/trace_csv.h"
#include "horizontal/spec.h"
#include "model/replicas/simulation.h"
#include "json/writer.h"

enum { COLUMNS = 66, FLUSH_BYTES = 64 << 10 };

struct simulation_printer {
    struct buf text;
    double target;
    int64_t seconds, seen;
    size_t columns;
    /* In each column, the most load and pods, and the least capacity and ready pods. */
    double load[COLUMNS], capacity[COLUMNS], pods[COLUMNS], ready[COLUMNS];
};

static void print_tick(void *context, const struct simulated_second *now) {
    struct simulation_printer *printer = context;
    const struct kpa_answer *answer = &now->answer;
    if (!now->ticked) return;
    if (answer->desired == REPLICAS_UNKNOWN)
        buf_printf(&printer->text, "%ld,,,%d,nodata\n", now->second, answer->panicking);
    else
        buf_printf(&printer->text, "%ld,%.6f,%.6f,%d,%ld\n", now->second, answer->stable, answer->panic,
                   answer->panicking, answer->desired);
    if (printer->text.len > FLUSH_BYTES) output_write(&printer->text);
}

static void plot_second(void *context, const struct simulated_second *now) {
    struct simulation_printer *printer = context;
    size_t column = (size_t)(printer->seen++ * (int64_t)printer->columns / printer->seconds);
    printer->load[column] = fmax(printer->load[column], now->load);
    printer->pods[column] = fmax(printer->pods[column], (double)now->pods);
    printer->ready[column] = fmin(printer->ready[column], (double)now->ready);
    printer->capacity[column] = printer->ready[column] * printer->target;
}

static void draw(struct simulation_printer *printer, const struct trace *trace) {
    const struct chart_series load[] = {
        {"load", printer->load, printer->columns, NULL, COLOUR_CYAN},
        {"capacity of the ready pods", printer->capacity, printer->columns, "·", COLOUR_YELLOW}};
    const struct chart_series pods[] = {{"pods", printer->pods, printer->columns, NULL, COLOUR_GREEN}};
    int64_t first = trace->items[0].time, last = trace->items[trace->len - 1].time;
    struct short_text start = trace->has_dates ? timestamp_text(first) : duration_text(first);
    struct short_text end = trace->has_dates ? timestamp_text(last) : duration_text(last);
    struct chart chart = {.series = load,
                          .series_count = COUNT(load),
                          .width = COLUMNS,
                          .start_label = start.text,
                          .end_label = end.text};
    chart_render(&chart, &printer->text);
    buf_add_char(&printer->text, '\n');
    chart.series = pods;
    chart.series_count = COUNT(pods);
    chart_render(&chart, &printer->text);
    buf_add_char(&printer->text, '\n');
}

static double hours_of(int64_t seconds) { return (double)seconds * TIME_SECOND / TIME_HOUR; }

static void print_share(struct buf *out, const char *label, int64_t seconds, int64_t total) {
    buf_printf(out, "%-19s%s (%.1f%%)\n", label, duration_text(seconds * TIME_SECOND).text,
               100.0 * (double)seconds / (double)total);
}

static void print_summary(struct buf *out, const struct simulation *simulation,
                          const struct simulation_summary *summary) {
    buf_printf(out, "%-19s%s, load up to %g; ", "Trace", duration_text(summary->seconds * TIME_SECOND).text,
               summary->most_load);
    buf_printf(out, "pods take %s to start\n", duration_text(simulation->startup_time).text);
    buf_printf(out, "%-19sup to %ld, %.1f on average, with %ld change%s\n", "Pods", summary->most_pods,
               (double)summary->pod_seconds / (double)summary->seconds, summary->changes, plural(summary->changes));
    buf_printf(out, "%-19s%.2f, against %.2f for %ld throughout\n", "Pod-hours", hours_of(summary->pod_seconds),
               hours_of(summary->most_pods * summary->seconds), summary->most_pods);
    print_share(out, "Short of capacity", summary->short_seconds, summary->seconds);
    print_share(out, "In panic", summary->panic_seconds, summary->seconds);
    print_share(out, "At zero", summary->zero_seconds, summary->seconds);
    if (simulation->trace->has_ready)
        buf_printf(out, "%-19s%.2f pod-hours and %s short of capacity, by the ready column\n", "As recorded",
                   hours_of(summary->recorded_pod_seconds),
                   duration_text(summary->recorded_short_seconds * TIME_SECOND).text);
}

static void print_document(struct invocation *call, const struct simulation_summary *summary) {
    output_document(call->output,
                    str_of(json_format(&call->arena,
                                       "{'seconds':%ld,'podHours':%g,'shortSeconds':%ld,'panicSeconds':%ld,"
                                       "'zeroSeconds':%ld,'mostPods':%ld,'mostLoad':%g,'changes':%ld}",
                                       summary->seconds, hours_of(summary->pod_seconds), summary->short_seconds,
                                       summary->panic_seconds, summary->zero_seconds, summary->most_pods,
                                       summary->most_load, summary->changes)));
}

static void warn_of_long_steps(const struct trace *trace) {
    if (trace->has_ready && simulation_seconds(trace) > 3 * (int64_t)trace->len / 2)
        log_warning("with a ready column each second without a row counts as no load, and many have none, so the "
                    "counts are too low; remove that column to let each value last until the next");
}

static void run(struct invocation *call, const struct trace *trace, const struct timetable *timetable) {
    const struct scale_options *options = call->options;
    struct simulation_printer printer = {.target = options->target, .seconds = simulation_seconds(trace)};
    printer.columns = (size_t)MIN(printer.seconds, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++) printer.load[i] = printer.ready[i] = NAN;
    struct simulation simulation = {trace, rules_of_settings(call->settings), options->startup_time,
                                    call->output == OUTPUT_CSV ? print_tick : plot_second, &printer};
    simulation.timetable = timetable->len ? timetable : NULL;
    simulation.rules.target = options->target;
    simulation.rules.min = options->min;
    simulation.rules.max = options->max;
    simulation.rules.fallback = options->fallback;

    if (call->output == OUTPUT_CSV && !call->shared.no_headers)
        buf_add_text(&printer.text, "second,stable,panic,panicking,desired\n");
    struct simulation_summary summary = simulation_run(&simulation);
    if (output_is_document(call->output)) print_document(call, &summary);
    if (call->output == OUTPUT_WIDE || (call->output == OUTPUT_TABLE && isatty(STDOUT_FILENO))) draw(&printer, trace);
    if (output_is_for_people(call->output)) print_summary(&printer.text, &simulation, &summary);
    output_finish(&printer.text);
}

bool scale_simulate(struct invocation *call, struct error *err) {
    const struct scale_options *options = call->options;
    if (call->arguments.len) return error_set(err, ERROR_USAGE, "--simulate needs no cluster, and takes no workload");
    if (!options->file || !invocation_has(call, "target"))
        return error_set(err, ERROR_USAGE,
                         "--simulate needs a trace and the load that one pod can carry: -f trace.csv --target X");
    if (options->startup_time > TIME_HOUR) return error_set(err, ERROR_USAGE, "--startup-time can be at most 1h");
    const text_list schedules = scale_schedules(call);
    struct timetable timetable = {.own = {.min = options->min, .max = options->max ? options->max : BOUND_UNSET}};
    struct trace trace = {0};
    bool ok = timetable_add(&timetable, &schedules, err) && trace_read(&trace, options->file, err);
    if (ok && schedules.len && !trace.has_dates)
        ok = error_set(err, ERROR_USAGE,
                       "--schedule needs a trace with dates or Unix times, and this one counts seconds");
    if (ok) warn_of_long_steps(&trace);
    if (ok) run(call, &trace, &timetable);
    trace_release(&trace);
    return ok;
}
