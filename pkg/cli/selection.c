#include "cli/selection.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/progress.h"
#include "prometheus/client.h"
#include "vertical/report/cluster.h"
#include "vertical/report/file.h"

static bool check_sources(const struct selection *selection, struct error *err) {
    const struct source_options *options = selection->options;
    if (options->file && (selection->prometheus || selection->source || options->sample))
        return error_set(err, ERROR_USAGE,
                         "-f is the only source of usage; leave out --prometheus, --source and --sample");
    if (selection->prometheus && selection->source && selection->source != &usage_sources[USAGE_PROMETHEUS])
        return error_set(err, ERROR_USAGE, "--source rules out --prometheus");
    VEC_EACH (argument, &selection->call->arguments) {
        struct str stem = str_of(*argument);
        if (text_equal(*argument, "-") && text_equal(options->file, "-"))
            return error_set(err, ERROR_USAGE, "standard input can hold the workloads or the usage, not both");
        if (str_strip_suffix(&stem, ".csv") && access(*argument, F_OK) == 0)
            return error_set(err, ERROR_USAGE, "give a file of usage with -f");
    }
    return true;
}

bool selection_parse(struct selection *selection, struct error *err) {
    struct invocation *call = selection->call;
    selection->source = usage_source_named(selection->options->source);
    selection->prometheus = selection->options->prometheus;
    if (!selection->prometheus && SETTING_GIVEN(call->settings, prometheus_address))
        selection->prometheus = call->settings->prometheus_address;
    selection->targets =
        (struct targets){.selector = call->shared.selector, .all_namespaces = call->shared.all_namespaces};
    if (!check_sources(selection, err) || !targets_parse(&call->arena, &call->arguments, &selection->targets, err))
        return false;
    VEC_EACH (target, &selection->targets.list) selection->has_names |= *target->name != 0;
    return true;
}

bool selection_open(struct selection *selection, bool with_cluster, struct error *err) {
    struct invocation *call = selection->call;
    if (with_cluster && !invocation_adopt_settings(call, err)) return false;
    selection->report = (struct report){.query = {.kube = with_cluster ? call->kube : NULL,
                                                  .settings = call->settings,
                                                  .now = clock_wall(),
                                                  .progress = progress_show,
                                                  .watch_time = selection->options->sample},
                                        .keeps_manifests = with_cluster};
    report_open(&selection->report);
    return true;
}

static bool add_object(void *context, const struct kube_api *api, const struct json *object, struct error *err) {
    struct selection *selection = context;
    return report_add_object(&selection->report, api, object, selection->has_names, err);
}

bool selection_read_cluster(struct selection *selection, bool with_pods, struct error *err) {
    struct report *report = &selection->report;
    const struct targets *targets = &selection->targets;
    bool is_whole = !targets->given && text_empty(targets->selector);
    if (is_whole && with_pods) report_start_reading(report, invocation_namespace(selection->call));
    if (!targets->given) report_add_custom_kinds(report, invocation_namespace(selection->call), targets->selector);
    return targets_visit(report->query.kube, targets, REPORT_DEFAULT_TYPES, add_object, selection, err) &&
           (!with_pods || report_read_pods_and_vpas(report, err));
}

bool selection_wants(const struct selection *selection, const char *namespace, const char *kind, const char *name) {
    const struct targets *targets = &selection->targets;
    const char *chosen = targets->all_namespaces ? NULL : selection->call->shared.kube.namespace;
    bool is_wanted = !targets->given && text_equal(text_or(chosen, namespace), namespace);
    VEC_EACH (target, &targets->list) {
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

const char *selection_default_namespace(const struct selection *selection) {
    const struct invocation *call = selection->call;
    return call->kube ? kube_namespace(call->kube) : text_or(call->shared.kube.namespace, "default");
}

static bool wants_row(void *context, const char *namespace, const char *kind, const char *name) {
    return selection_wants(context, namespace, kind, name);
}

static bool advise_from_file(struct selection *selection, struct error *err) {
    struct report_file file = {.path = selection->options->file,
                               .namespace = selection_default_namespace(selection),
                               .wants = wants_row,
                               .context = selection};
    return report_advise_from_file(&selection->report, &file, err);
}

static bool advise_from_servers(struct selection *selection, struct error *err) {
    struct usage_query *query = &selection->report.query;
    struct prometheus_options options = prometheus_options_of(query->settings);
    options.address = selection->prometheus;
    if (options.address && !(query->prometheus = prometheus_open(&options, query->kube, err))) return false;
    /* The other sources are in the cluster. */
    const struct usage_source *source = query->kube ? selection->source : &usage_sources[USAGE_PROMETHEUS];
    bool ok = report_advise(&selection->report, source, err);
    prometheus_close(query->prometheus);
    return ok;
}

bool selection_advise(struct selection *selection, struct error *err) {
    if (!(selection->options->file ? advise_from_file : advise_from_servers)(selection, err)) return false;
    /* Workloads share a quota's room in the order of their names, however they are shown. */
    report_sort(&selection->report, "name");
    return true;
}
