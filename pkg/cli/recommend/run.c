#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/progress.h"
#include "cli/recommend/recommend.h"
#include "cli/targets.h"
#include "kube/namespace.h"
#include "vertical/recommend/cluster.h"
#include "vertical/recommend/sources.h"

struct run {
    struct invocation *call;
    const struct recommend_options *options;
    struct targets targets;
    struct study study;
    struct source_choice choice;
    struct plan_options plan;
    bool has_names, plans;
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

static bool check_usage(const struct run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    const struct invocation *call = run->call;
    bool writes = options->apply || options->undo;
    if (options->apply + options->undo + options->check > 1)
        return refuse(err, "give just one of --apply, --undo and --check");
    if (writes && call->output == OUTPUT_PATCH) return refuse(err, "-o patch only prints; leave out --apply or --undo");
    if (options->undo && output_is_document(call->output)) return refuse(err, "--undo prints a table, names or CSV");
    if (options->file && (run->choice.prometheus || run->choice.only || options->sample))
        return refuse(err, "-f is the only source of usage; leave out --prometheus, --source and --sample");
    if (run->choice.prometheus && run->choice.only > SOURCE_PROMETHEUS)
        return refuse(err, "--source rules out --prometheus");
    if (invocation_has(call, "tolerance") && !options->check) return refuse(err, "--tolerance goes with --check");
    if (options->file && !run->plans && !text_empty(call->shared.selector))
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

static bool prepare(struct run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct recommend_options *options = run->options;
    run->plans = options->apply || options->undo || options->check || call->output == OUTPUT_PATCH;
    run->plan = (struct plan_options){call->settings->min_change, options->force, options->requests_only};
    run->choice = (struct source_choice){.prometheus = options->prometheus, .sample = options->sample};
    if (!options->prometheus && SETTING_GIVEN(call->settings, prometheus_address))
        run->choice.prometheus = call->settings->prometheus_address;
    for (enum source source = SOURCE_PROMETHEUS; source <= SOURCE_METRICS; source++)
        if (text_equal(options->source, source_name(source))) run->choice.only = source;
    run->targets = (struct targets){.selector = call->shared.selector, .all_namespaces = call->shared.all_namespaces};
    if (!check_usage(run, err) || (options->check && !parse_tolerance(options->tolerance, &run->plan.threshold, err)) ||
        !targets_parse(&call->arena, &call->arguments, &run->targets, err))
        return false;
    VEC_EACH (target, &run->targets.list) run->has_names |= *target->name != 0;
    run->study = (struct study){.settings = call->settings,
                                .strategy = text_equal(options->strategy, "peak") ? STRATEGY_PEAK : STRATEGY_VPA,
                                .now = clock_wall(),
                                .keeps_timelines =
                                    call->output == OUTPUT_WIDE && !run->plans && (run->has_names || options->file),
                                .keeps_manifests = run->plans,
                                .progress = progress_show};
    return true;
}

static bool add_object(void *context, const struct kube_api *api, const struct json *object, struct error *err) {
    struct run *run = context;
    return study_add_object(&run->study, api, object, run->has_names, err);
}

static bool read_cluster(struct run *run, struct error *err) {
    struct study *study = &run->study;
    bool is_whole = !run->targets.given && text_empty(run->targets.selector);
    if (is_whole && !run->options->undo) study_expect_many(study, invocation_namespace(run->call));
    return targets_visit(study->kube, &run->targets, STUDY_DEFAULT_TYPES, add_object, run, err) &&
           (run->options->undo || study_read_surroundings(study, err));
}

static bool file_workload_is_wanted(void *context, const char *namespace, const char *kind, const char *name) {
    const struct run *run = context;
    const char *chosen = run->targets.all_namespaces ? NULL : run->call->shared.kube.namespace;
    bool is_wanted = !run->targets.given && text_equal(text_or(chosen, namespace), namespace);
    VEC_EACH (target, &run->targets.list) {
        const char *target_kind = usage_file_kind(str_of(target->type));
        /* With a file, a word that is no type is a workload's name. */
        const char *target_name = target_kind || *target->name ? target->name : target->type;
        is_wanted |= text_equal(text_or(target_name, name), name) &&
                     (!*kind || text_equal(text_or(target_kind, kind), kind)) &&
                     text_equal(text_or(target->namespace, text_or(chosen, namespace)), namespace);
    }
    return is_wanted;
}

static bool read_file(struct run *run, struct error *err) {
    const struct study *study = &run->study;
    const char *namespace =
        study->kube ? kube_namespace(study->kube) : text_or(run->call->shared.kube.namespace, "default");
    return study_read_csv(&run->study,
                          &(struct usage_file){run->options->file, namespace, file_workload_is_wanted, run}, err);
}

/* A file needs the cluster only for what a change must know. */
static bool gather(struct run *run, struct error *err) {
    const struct recommend_options *options = run->options;
    struct study *study = &run->study;
    if (!options->file || run->plans) {
        study->kube = invocation_kube(run->call, err);
        if (!study->kube || !read_cluster(run, err))
            return options->file && !study->subjects.len && err->kind != ERROR_USAGE
                       ? error_wrap(err, "a change is worked out from the workloads in the cluster")
                       : false;
    }
    if (options->undo) {
        study_plan_undo(study, options->force);
        return true;
    }
    if (!(options->file ? read_file(run, err) : study_read_usage(study, &run->choice, err))) return false;
    study_conclude(study);
    /* Workloads share a quota's room in the order of their names, however they are shown. */
    study_sort(study, "name");
    if (run->plans && !study_plan(study, &run->plan, err)) return false;
    study_sort(study, options->order);
    return true;
}

/* A check that examined nothing must not pass, unless an empty list on standard input asked for just that. */
static bool report_nothing(const struct run *run, struct error *err) {
    struct kube *kube = run->study.kube;
    const char *namespace = kube ? invocation_namespace(run->call) : NULL;
    if (kube && !kube_check_namespace(kube, run->call->shared.kube.namespace, err)) return false;
    if (run->options->check && !(run->targets.given && !run->targets.list.len))
        return error_set(err, ERROR_FAILED, "there is no workload to check; see to -n, -l and the arguments");
    log_info("No workloads found%s%s.", namespace ? " in namespace " : "", text_or(namespace, ""));
    return true;
}

/* Returns whether any workload is refused. The others go on. */
static bool report_not_undone(const struct run *run, size_t changed) {
    bool any_refused = false;
    VEC_EACH (subject, &run->study.subjects) {
        const struct template_plan *plan = (*subject)->plan;
        const char *name = recommend_subject_name(&run->call->arena, *subject);
        if (!plan && changed && run->has_names) log_info("%s has nothing to undo.", name);
        if (!plan || !plan->refusal) continue;
        log_error("%s is not restored: %s", name, plan->refusal);
        any_refused = true;
    }
    return any_refused;
}

static bool act(struct run *run, struct error *err) {
    struct invocation *call = run->call;
    const struct recommend_options *options = run->options;
    const struct study *study = &run->study;
    size_t changed = recommend_count_changed(study);
    if (call->output == OUTPUT_PATCH)
        recommend_print_patches(study, !options->no_namespace);
    else if (output_is_document(call->output) || call->output == OUTPUT_NAME)
        recommend_print_report(call, study);
    else
        recommend_print_changes(call, study);
    recommend_print_advice(study);
    bool has_usage = !study->subjects.len;
    VEC_EACH (subject, &study->subjects) has_usage |= (*subject)->source != SOURCE_NONE;
    if (!has_usage && !options->undo)
        return error_set(err, ERROR_FAILED,
                         "there is no usage to go by; check that the pods run, or give --prometheus or -f");
    if (options->undo && report_not_undone(run, changed)) {
        call->status = EXIT_FAILED;
        if (!changed) return true;
    }
    if (!changed && options->undo && run->has_names)
        return error_set(err, ERROR_FAILED,
                         "there is nothing to undo; only the last --apply can be undone, and only once");
    if (!changed) log_info("Nothing to %s.", options->undo ? "undo" : "change");
    if (changed && options->check) {
        log_info("%zu workload%s off by more than %g%%.", changed, changed == 1 ? " is" : "s are",
                 run->plan.threshold * 100);
        call->status = EXIT_FOUND;
    }
    return !(options->apply || options->undo) || recommend_write_plans(call, study, options->yes || call->dry_run, err);
}

bool recommend_run(struct invocation *call, struct error *err) {
    struct run run = {call, call->options};
    bool ok = prepare(&run, err) && gather(&run, err);
    progress_clear();
    VEC_EACH (warning, &run.study.warnings) log_warning("%s", *warning);
    if (ok && !run.study.subjects.len) ok = report_nothing(&run, err);
    if (ok && !run.plans) recommend_print_report(call, &run.study);
    if (ok && !run.options->undo) recommend_print_remarks(&run.study);
    ok = ok && (!run.plans || act(&run, err));
    study_release(&run.study);
    return ok;
}
