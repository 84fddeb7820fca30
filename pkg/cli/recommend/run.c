#include "cli/recommend/run.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/progress.h"
#include "cli/recommend/outcome.h"
#include "cli/recommend/table.h"
#include "cli/targets.h"
#include "kube/namespace.h"
#include "prometheus/client.h"
#include "vertical/change/proposal.h"
#include "vertical/report/cluster.h"
#include "vertical/report/file.h"

struct recommend_run {
    struct invocation *call;
    const struct recommend_options *options;
    struct targets targets;
    struct report report;
    const struct usage_source *source; /* NULL takes the best for each workload. */
    const char *prometheus;
    struct proposal_options rules;
    bool has_names, proposes;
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
    if (options->file && (run->prometheus || run->source || options->sample))
        return refuse(err, "-f is the only source of usage; leave out --prometheus, --source and --sample");
    if (run->prometheus && run->source && run->source != &usage_sources[USAGE_PROMETHEUS])
        return refuse(err, "--source rules out --prometheus");
    if (invocation_has(call, "tolerance") && !options->check) return refuse(err, "--tolerance goes with --check");
    if (!writes && (options->wait || invocation_has(call, "parallel") || invocation_has(call, "timeout")))
        return refuse(err, "--parallel, --wait and --timeout go with --apply or --undo");
    if (options->parallel < 1) return refuse(err, "--parallel must be at least 1");
    if (writes && options->timeout <= 0) return refuse(err, "--timeout must be more than 0");
    if (options->file && !run->proposes && !text_empty(call->shared.selector))
        return refuse(err, "a file has no labels for -l to select");
    VEC_EACH (argument, &call->arguments) {
        struct str stem = str_of(*argument);
        if (text_equal(*argument, "-") && text_equal(options->file, "-"))
            return refuse(err, "standard input can hold the workloads or the usage, not both");
        if (str_strip_suffix(&stem, ".csv") && access(*argument, F_OK) == 0)
            return refuse(err, "give a file of usage with -f");
    }
    if (writes && !options->yes && !call->dry_run && !isatty(STDIN_FILENO))
        return refuse(err, "there is no terminal on which to ask; add --yes, or --dry-run=server to try it out");
    return true;
}

static bool prepare(struct recommend_run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct recommend_options *options = run->options;
    run->proposes = recommend_wants_changes(call);
    run->rules = (struct proposal_options){
        .force = options->force, .requests_only = options->requests_only, .is_preview = !run->proposes};
    run->source = usage_source_named(options->source);
    run->prometheus = options->prometheus;
    if (!options->prometheus && SETTING_GIVEN(call->settings, prometheus_address))
        run->prometheus = call->settings->prometheus_address;
    run->targets = (struct targets){.selector = call->shared.selector, .all_namespaces = call->shared.all_namespaces};
    if (!check_usage(run, err) ||
        (options->check && !parse_tolerance(options->tolerance, &run->rules.threshold, err)) ||
        !targets_parse(&call->arena, &call->arguments, &run->targets, err))
        return false;
    VEC_EACH (target, &run->targets.list) run->has_names |= *target->name != 0;
    return true;
}

/* A file needs the cluster only for what a change must know. */
static bool open_report(struct recommend_run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct recommend_options *options = run->options;
    bool needs_cluster = !options->file || run->proposes;
    if (needs_cluster && !invocation_adopt_settings(call, err)) return false;
    if (!options->check) run->rules.threshold = call->settings->min_change;
    bool explains = call->output == OUTPUT_WIDE && !run->proposes && (run->has_names || options->file);
    run->report = (struct report){.query = {.kube = needs_cluster ? call->kube : NULL,
                                            .settings = call->settings,
                                            .now = clock_wall(),
                                            .keeps_timelines = explains,
                                            .progress = progress_show,
                                            .watch_time = options->sample},
                                  .keeps_manifests = needs_cluster};
    report_open(&run->report);
    return true;
}

static bool add_object(void *context, const struct kube_api *api, const struct json *object, struct error *err) {
    struct recommend_run *run = context;
    return report_add_object(&run->report, api, object, run->has_names, err);
}

static bool read_cluster(struct recommend_run *run, struct error *err) {
    struct report *report = &run->report;
    bool is_whole = !run->targets.given && text_empty(run->targets.selector);
    if (is_whole && !run->options->undo) report_expect_many(report, invocation_namespace(run->call));
    return targets_visit(report->query.kube, &run->targets, REPORT_DEFAULT_TYPES, add_object, run, err) &&
           (run->options->undo || report_read_pods_and_vpas(report, err));
}

static bool file_workload_is_wanted(void *context, const char *namespace, const char *kind, const char *name) {
    const struct recommend_run *run = context;
    const char *chosen = run->targets.all_namespaces ? NULL : run->call->shared.kube.namespace;
    bool is_wanted = !run->targets.given && text_equal(text_or(chosen, namespace), namespace);
    VEC_EACH (target, &run->targets.list) {
        const struct workload_kind *typed = workload_kind_typed(str_of(target->type));
        const char *target_kind = typed ? typed->resource->kind : NULL;
        /* With a file, a word that is no type is a workload's name. */
        const char *target_name = target_kind || *target->name ? target->name : target->type;
        is_wanted |= text_equal(text_or(target_name, name), name) &&
                     (!*kind || text_equal(text_or(target_kind, kind), kind)) &&
                     text_equal(text_or(target->namespace, text_or(chosen, namespace)), namespace);
    }
    return is_wanted;
}

static bool advise_from_file(struct recommend_run *run, struct error *err) {
    struct kube *kube = run->report.query.kube;
    struct report_file file = {.path = run->options->file,
                               .namespace =
                                   kube ? kube_namespace(kube) : text_or(run->call->shared.kube.namespace, "default"),
                               .wants = file_workload_is_wanted,
                               .context = run};
    return report_advise_from_file(&run->report, &file, err);
}

static bool advise_from_cluster(struct recommend_run *run, struct error *err) {
    struct usage_query *query = &run->report.query;
    struct prometheus_options options = prometheus_options_of(query->settings);
    options.address = run->prometheus;
    if (run->prometheus && !(query->prometheus = prometheus_open(&options, query->kube, err))) return false;
    bool ok = report_advise(&run->report, run->source, err);
    prometheus_close(query->prometheus);
    return ok;
}

static bool gather(struct recommend_run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    struct report *report = &run->report;
    if (!open_report(run, err) || (report->query.kube && !read_cluster(run, err)))
        return options->file && !report->workloads.len && err->kind != ERROR_USAGE
                   ? error_wrap(err, "a change is worked out from the workloads in the cluster")
                   : false;
    if (options->undo) {
        proposals_undo(report, options->force);
        return true;
    }
    if (!(options->file ? advise_from_file(run, err) : advise_from_cluster(run, err))) return false;
    /* Workloads share a quota's room in the order of their names, however they are shown. */
    report_sort(report, "name");
    if (report->keeps_manifests && !proposals_make(report, &run->rules, err)) return false;
    report_sort(report, options->order);
    return true;
}

/* A check that examined nothing must not pass, unless an empty list on standard input asked for just that. */
static bool report_nothing(const struct recommend_run *run, struct error *err) {
    struct kube *kube = run->report.query.kube;
    const char *namespace = kube ? invocation_namespace(run->call) : NULL;
    if (kube && !kube_check_namespace(kube, run->call->shared.kube.namespace, err)) return false;
    if (run->options->check && !(run->targets.given && !run->targets.list.len))
        return error_set(err, ERROR_FAILED, "there is no workload to check; see to -n, -l and the arguments");
    log_info("No workloads found%s%s.", namespace ? " in namespace " : "", text_or(namespace, ""));
    return true;
}

bool recommend_run(struct invocation *call, struct error *err) {
    struct recommend_run run = {.call = call, .options = call->options};
    bool ok = prepare(&run, err) && gather(&run, err);
    progress_clear();
    VEC_EACH (warning, &run.report.query.warnings) log_warning("%s", *warning);
    if (ok && !run.report.workloads.len) ok = report_nothing(&run, err);
    if (ok && !run.proposes) recommend_print_report(call, &run.report);
    if (ok && !run.options->undo) recommend_print_sources(&run.report);
    ok = ok && (!run.proposes || recommend_conclude(call, &run.report, run.rules.threshold, run.has_names, err));
    report_close(&run.report);
    return ok;
}
