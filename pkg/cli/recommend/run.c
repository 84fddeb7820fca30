#include "cli/recommend/run.h"

#include <unistd.h>

#include "base/log.h"
#include "cli/progress.h"
#include "cli/recommend/git.h"
#include "cli/recommend/outcome.h"
#include "cli/recommend/table.h"
#include "kube/namespace.h"
#include "vertical/change/proposal.h"

struct recommend_run {
    struct invocation *call;
    const struct recommend_options *options;
    struct selection selection;
    struct proposal_options rules;
    bool proposes;
};

static bool parse_tolerance(const char *text, double *fraction, struct error *err) {
    struct str number = str_of(text);
    bool is_percent = str_strip_suffix(&number, "%");
    if (!str_to_double(number, fraction) || *fraction < 0 || (!is_percent && *fraction >= 1))
        return error_set(err, ERROR_USAGE, "--tolerance is \"%s\"; write it as 20%% or 0.2", text);
    if (is_percent) *fraction /= 100;
    return true;
}

static bool refuse(struct error *err, const char *message) { return error_set(err, ERROR_USAGE, "%s", message); }

static bool check_usage(const struct recommend_run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    const struct invocation *call = run->call;
    bool writes = options->apply || options->undo;
    if (options->apply + options->undo + options->check > 1)
        return refuse(err, "give just one of --apply, --undo and --check");
    if (writes && call->output == OUTPUT_PATCH) return refuse(err, "-o patch only prints; leave out --apply or --undo");
    if (options->undo && output_is_document(call->output)) return refuse(err, "--undo prints a table, names or CSV");
    if (!recommend_reads_files(options) &&
        (options->write || call->output == OUTPUT_DIFF || call->output == OUTPUT_MARKDOWN))
        return refuse(err, "--write, -o diff and -o markdown are for files; give them with --manifests or --chart");
    if (!options->chart && (options->values.len || options->release))
        return refuse(err, "--values and --release go with --chart");
    if (invocation_has(call, "tolerance") && !options->check) return refuse(err, "--tolerance goes with --check");
    if (!writes && (options->wait || invocation_has(call, "parallel") || invocation_has(call, "timeout")))
        return refuse(err, "--parallel, --wait and --timeout go with --apply or --undo");
    if (options->parallel < 1) return refuse(err, "--parallel must be at least 1");
    if (writes && options->timeout <= 0) return refuse(err, "--timeout must be more than 0");
    if (options->sources.file && !run->proposes && !text_empty(call->shared.selector))
        return refuse(err, "a file has no labels for -l to select");
    if (writes && !recommend_reads_files(options) && !options->yes && !call->dry_run && !isatty(STDIN_FILENO))
        return refuse(err, "there is no terminal on which to ask; add --yes, or --dry-run=server to try it out");
    return true;
}

static bool prepare(struct recommend_run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct recommend_options *options = run->options;
    run->proposes = recommend_wants_changes(call);
    run->rules = (struct proposal_options){
        .force = options->force, .requests_only = options->requests_only, .is_preview = !run->proposes};
    return selection_parse(&run->selection, err) && check_usage(run, err) &&
           (!options->check || parse_tolerance(options->tolerance, &run->rules.threshold, err));
}

static bool gather(struct recommend_run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    struct selection *selection = &run->selection;
    struct report *report = &selection->report;
    /* A file needs the cluster only for what a change must know. */
    bool needs_cluster = !options->sources.file || run->proposes;
    if (!selection_open(selection, needs_cluster, err) ||
        (needs_cluster && !selection_read_cluster(selection, !options->undo, err)))
        return options->sources.file && !report->workloads.len && err->kind != ERROR_USAGE
                   ? error_wrap(err, "a change is worked out from the workloads in the cluster")
                   : false;
    if (options->undo) {
        proposals_undo(report, options->force);
        return true;
    }
    if (!options->check) run->rules.threshold = run->call->settings->min_change;
    report->query.keeps_timelines =
        run->call->output == OUTPUT_WIDE && !run->proposes && (selection->has_names || options->sources.file);
    if (!selection_advise(selection, err)) return false;
    if (report->keeps_manifests && !proposals_make(report, &run->rules, err)) return false;
    report_sort(report, options->order);
    return true;
}

/* A check that examined nothing must not pass, unless an empty list on standard input asked for just that. */
static bool report_nothing(const struct recommend_run *run, struct error *err) {
    struct kube *kube = run->selection.report.query.kube;
    const char *namespace = kube ? invocation_namespace(run->call) : NULL;
    if (kube && !kube_check_namespace(kube, run->call->shared.kube.namespace, err)) return false;
    if (run->options->check && !(run->selection.targets.given && !run->selection.targets.list.len))
        return error_set(err, ERROR_FAILED, "there is no workload to check; see to -n, -l and the arguments");
    log_info("No workloads found%s%s.", namespace ? " in namespace " : "", text_or(namespace, ""));
    return true;
}

bool recommend_run(struct invocation *call, struct error *err) {
    struct recommend_run run = {.call = call, .options = call->options};
    run.selection = (struct selection){.call = call, .options = &run.options->sources};
    if (!prepare(&run, err)) return false;
    if (recommend_reads_files(run.options)) return recommend_for_files(&run.selection, run.rules, err);
    bool ok = gather(&run, err);
    progress_clear();
    VEC_EACH (warning, &run.selection.report.query.warnings) log_warning("%s", *warning);
    if (ok && !run.selection.report.workloads.len) ok = report_nothing(&run, err);
    if (ok && !run.proposes) recommend_print_report(call, &run.selection.report);
    if (ok && !run.options->undo) recommend_print_sources(&run.selection.report);
    ok = ok && (!run.proposes ||
                recommend_conclude(call, &run.selection.report, run.rules.threshold, run.selection.has_names, err));
    report_close(&run.selection.report);
    return ok;
}
