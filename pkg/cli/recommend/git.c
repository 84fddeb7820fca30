#include "cli/recommend/git.h"

#include "base/log.h"
#include "cli/progress.h"
#include "cli/recommend/file_changes.h"
#include "cli/recommend/markdown.h"
#include "cli/recommend/options.h"
#include "cli/recommend/outcome.h"
#include "cli/recommend/proposals.h"
#include "cli/recommend/table.h"
#include "vertical/manifests/diff.h"
#include "vertical/manifests/plan.h"
#include "vertical/manifests/read.h"
#include "vertical/manifests/workloads.h"
#include "vertical/manifests/write.h"

#define PROBE_TIMEOUT (5 * TIME_SECOND)

struct git_run {
    struct invocation *call;
    const struct recommend_options *options;
    struct selection *selection;
    struct proposal_options rules;
    struct selector labels;
    struct manifests manifests;
    struct drafts drafts;
    const char *why_no_cluster; /* NULL if one is read. */
};

static bool check_usage(struct git_run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    struct invocation *call = run->call;
    int readers_of_input = text_equal(options->sources.file, "-");
    VEC_EACH (argument, &call->arguments) readers_of_input += text_equal(*argument, "-");
    VEC_EACH (path, &options->manifests) {
        if (!text_equal(*path, "-")) continue;
        readers_of_input++;
        if (options->write || call->output == OUTPUT_DIFF)
            return error_set(
                err, ERROR_USAGE,
                "standard input cannot be edited; give the files, the overlay or the chart from which it is made");
    }
    if (readers_of_input > 1)
        return error_set(err, ERROR_USAGE,
                         "standard input can hold only one of the manifests, the usage and the workloads");
    if (options->apply || options->undo)
        return error_set(err, ERROR_USAGE, "--apply and --undo change the cluster; change files with --write");
    if (options->write && options->check) return error_set(err, ERROR_USAGE, "give just one of --write and --check");
    if (call->output == OUTPUT_PATCH)
        return error_set(err, ERROR_USAGE, "-o patch is for the cluster's workloads; for files, use -o diff");
    if (selector_parse(&call->arena, str_of(call->shared.selector), &run->labels, err)) return true;
    err->kind = ERROR_USAGE;
    return error_wrap(err, "-l");
}

/* The cluster knows of kills, nodes and HPAs that the files do not, so it is read if it answers, needed or not. */
static bool open_report(struct git_run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct kube_options *connection = &call->shared.kube;
    const char *prometheus = run->selection->prometheus;
    bool has_own_source = run->options->sources.file || (prometheus && strstr(prometheus, "://"));
    if (has_own_source && !connection->context && !connection->server) {
        struct kube_request probe = {.path = "/version", .timeout = PROBE_TIMEOUT, .no_retry = true};
        if (!invocation_kube(call, err) || !kube_call(call->kube, &call->arena, &probe, err))
            run->why_no_cluster = arena_text(&call->arena, err->message);
    }
    return selection_open(run->selection, !run->why_no_cluster, err) ||
           (!has_own_source && error_hint(err, "without a cluster, give -f usage.csv or --prometheus URL"));
}

static bool wants(void *context, const struct manifest_workload *workload) {
    struct git_run *run = context;
    struct labels labels = labels_decode(&run->call->arena, json_at(workload->object, "metadata.labels"));
    return selector_matches(&run->labels, &labels) &&
           selection_wants(run->selection, workload->namespace, workload->kind, workload->name);
}

static bool check_names(const struct git_run *run, struct error *err) {
    VEC_EACH (target, &run->selection->targets.list) {
        bool is_found = !*target->name;
        VEC_EACH (workload, &run->selection->report.workloads)
            is_found = is_found || text_equal((*workload)->usage.name, target->name);
        if (!is_found)
            return error_set(err, ERROR_NOT_FOUND,
                             "the files define no %s/%s; check the name, as it is rendered, and -n", target->type,
                             target->name);
    }
    return true;
}

static bool gather(struct git_run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    struct selection *selection = run->selection;
    struct report *report = &selection->report;
    if (!open_report(run, err)) return false;
    struct manifest_inputs inputs = {
        .paths = options->manifests,
        .namespace = selection_default_namespace(selection),
        .release = {.chart = options->chart, .values = options->values, .name = options->release}};
    struct manifest_choice choice = {.wants = wants, .context = run, .has_names = selection->has_names};
    if (!options->check) run->rules.threshold = run->call->settings->min_change;
    if (!manifests_read(&run->manifests, &inputs, err) ||
        !manifests_fill_report(&run->manifests, &choice, report, err) || !check_names(run, err))
        return false;
    if (!report->workloads.len) return true;
    if (!selection_advise(selection, err) || !proposals_make(report, &run->rules, err)) return false;
    run->drafts = manifests_plan(&run->manifests);
    report_sort(report, options->order);
    return true;
}

static void print(struct git_run *run, const struct file_changes *changes) {
    struct invocation *call = run->call;
    struct buf text = {0};
    if (call->output == OUTPUT_DIFF)
        drafts_diff(&run->drafts, &text);
    else if (call->output == OUTPUT_MARKDOWN)
        recommend_write_markdown(&run->selection->report, changes, &text);
    else if (output_is_document(call->output) || call->output == OUTPUT_NAME)
        recommend_print_report(call, &run->selection->report);
    else
        file_changes_print(call, &run->selection->report, changes);
    output_finish(&text);
}

static void print_notes(struct git_run *run, const struct file_changes *changes) {
    struct report *report = &run->selection->report;
    struct arena *arena = &run->call->arena;
    bool any_usage = false;
    VEC_EACH (each, &run->manifests.workloads) {
        const struct manifest_workload *workload = *each;
        if (!workload->report) continue;
        any_usage |= workload->report->usage.source != NULL;
        if (!workload->report->usage.source)
            log_info("%s: %s has no history in namespace %s, so it is taken to be new, and stays as it is.",
                     manifest_file_position(arena, workload->file, workload->line),
                     recommend_workload_name(arena, workload->report), workload->namespace);
    }
    recommend_print_sources(report);
    if (!any_usage)
        log_warning("if these workloads do run, give their namespace with -n%s",
                    run->options->chart ? " and their release with --release" : "");
    if (run->why_no_cluster)
        log_info("Only the guards among the files count, since the cluster was not read (%s).", run->why_no_cluster);
    recommend_print_remarks(report);
    VEC_EACH (note, &changes->notes) log_warning("%s", *note);
}

/* Where nothing runs yet, there is nothing to judge. */
static bool check_judged(struct git_run *run, struct error *err) {
    struct report running = run->selection->report;
    running.workloads.items = NULL, running.workloads.len = 0;
    VEC_EACH (workload, &run->selection->report.workloads)
        if ((*workload)->usage.pods.len) *VEC_PUSH(&run->call->arena, &running.workloads) = *workload;
    return recommend_check_judged(run->call, &running, err);
}

static bool conclude(struct git_run *run, struct error *err) {
    struct invocation *call = run->call;
    struct report *report = &run->selection->report;
    struct file_changes changes = file_changes_of(&call->arena, &run->manifests, report);
    size_t changed = recommend_count_changed(report), files = run->drafts.list.len;
    bool writes = run->options->write && !call->dry_run;
    /* Files go first, so that a closed pipe cannot come between. */
    if (writes && !drafts_write(&run->drafts, err)) return false;
    print(run, &changes);
    print_notes(run, &changes);
    VEC_EACH (problem, &changes.problems) log_error("%s", *problem);
    if (changes.problems.len) call->status = EXIT_FAILED;
    if (run->options->check && changed) {
        log_info("%zu workload%s off by more than %g%%.", changed, changed == 1 ? " is" : "s are",
                 run->rules.threshold * 100);
        call->status = EXIT_FOUND;
        return true;
    }
    if (run->options->check && !check_judged(run, err)) return false;
    if (files)
        log_info("%zu file%s %s.", files, plural((int64_t)files), writes ? "changed" : "would change under --write");
    else if (!changes.problems.len)
        log_info("Nothing to change.");
    return true;
}

static bool report_nothing(const struct git_run *run, struct error *err) {
    VEC_EACH (problem, &run->manifests.problems) log_error("%s", *problem);
    const struct targets *targets = &run->selection->targets;
    if (run->manifests.problems.len) run->call->status = EXIT_FAILED;
    if (run->manifests.problems.len) return true;
    if (targets->given && !targets->list.len) return true;
    return error_set(
        err, ERROR_FAILED, "%s",
        run->manifests.workloads.len
            ? "none of the files' workloads is chosen; see to -n, -l and the arguments"
            : "the files define no workload; see to the path, or tie their resources to a container with a marker");
}

bool recommend_for_files(struct selection *selection, struct proposal_options rules, struct error *err) {
    struct git_run run = {
        .call = selection->call, .options = selection->call->options, .selection = selection, .rules = rules};
    bool ok = check_usage(&run, err) && gather(&run, err);
    progress_clear();
    VEC_EACH (note, &run.manifests.files.notes) log_info("%s", *note);
    VEC_EACH (warning, &selection->report.query.warnings) log_warning("%s", *warning);
    ok = ok && (selection->report.workloads.len ? conclude(&run, err) : report_nothing(&run, err));
    report_close(&selection->report);
    manifests_release(&run.manifests);
    return ok;
}
