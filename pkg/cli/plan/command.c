#include "base/log.h"
#include "cli/commands.h"
#include "cli/plan/formats.h"
#include "cli/progress.h"
#include "cli/selection.h"
#include "engine/price_reader.h"
#include "kube/namespace.h"
#include "vertical/change/proposal.h"
#include "vertical/report/cluster.h"

struct plan_options {
    struct source_options sources;
    const char *prices, *by, *max_utilization;
};

#define AT(field) offsetof(struct plan_options, field)

static const struct flag flags[] = {
    SOURCE_FLAGS(AT(sources)),
    {"prices", .type = FLAG_TEXT, .at = AT(prices), .value_name = "FILE", .complete = COMPLETE_FILES,
     .help = "CSV with the columns instance-type and hourly; otherwise OpenCost's prices, or assumed ones"},
    {"by", .type = FLAG_TEXT, .at = AT(by), .value_name = "KEY", .fallback = "namespace",
     .help = "share costs out by namespace, group or label=KEY"},
    {"max-utilization", .type = FLAG_TEXT, .at = AT(max_utilization), .value_name = "PERCENT", .fallback = "85%",
     .help = "the most of a node's CPU and memory that its pods may request"},
    {0},
};

static bool parse_key(const char *text, struct cost_key *key, struct error *err) {
    struct str label = str_of(text);
    if (text_equal(text, "namespace"))
        key->by = COST_BY_NAMESPACE;
    else if (text_equal(text, "group"))
        key->by = COST_BY_GROUP;
    else if (str_strip_prefix(&label, "label=") && label.len && str_consists_of(label, LETTERS DIGITS "-_./"))
        *key = (struct cost_key){.by = COST_BY_LABEL, .label = label.ptr};
    else
        return error_set(err, ERROR_USAGE, "--by is \"%s\"; give namespace, group or label=KEY, as in label=team",
                         text);
    return true;
}

static bool parse_utilization(const char *text, double *fraction, struct error *err) {
    static const double least = 0.1;
    struct str number = str_of(text);
    bool is_percent = str_strip_suffix(&number, "%"), is_number = str_to_double(number, fraction);
    if (is_number && (is_percent || *fraction > 1)) *fraction /= PERCENT;
    return (is_number && *fraction >= least && *fraction <= 1) ||
           error_set(err, ERROR_USAGE, "--max-utilization is \"%s\"; give 10%% to 100%%, as in 85%%", text);
}

static bool prepare(struct selection *selection, struct savings *savings, struct error *err) {
    struct invocation *call = selection->call;
    const struct plan_options *options = call->options;
    bool input_is_taken = text_equal(options->sources.file, "-");
    VEC_EACH (argument, &call->arguments) input_is_taken |= text_equal(*argument, "-");
    if (input_is_taken && text_equal(options->prices, "-"))
        return error_set(err, ERROR_USAGE, "standard input can hold only one of the workloads, usage and prices");
    return parse_key(options->by, &savings->cost_key, err) &&
           parse_utilization(options->max_utilization, &savings->max_utilization, err) &&
           selection_parse(selection, err) &&
           (!options->prices || prices_read_file(&call->arena, options->prices, &savings->prices, err));
}

/* Workloads that may not be listed keep their sizes, unless the user asked for them. */
static bool read_workloads(struct selection *selection, struct error *err) {
    struct report *report = &selection->report;
    if (selection_read_cluster(selection, true, err))
        return report->workloads.len ||
               kube_check_namespace(report->query.kube, selection->call->shared.kube.namespace, err);
    if (err->kind != ERROR_FORBIDDEN || selection->targets.given) return false;
    usage_warn(&report->query, "some workloads keep their sizes: %s", err->message);
    return report_read_pods_and_vpas(report, err);
}

/* A cluster with no usage at all can still be repacked. A source that the user named must work. */
static bool advise(struct selection *selection, struct error *err) {
    struct report *report = &selection->report;
    if (selection_advise(selection, err))
        return proposals_make(
            report, &(struct proposal_options){.threshold = report->query.settings->min_change, .is_preview = true},
            err);
    if (selection->source || report->query.source != &usage_sources[USAGE_METRICS_API]) return false;
    usage_warn(&report->query, "no size is changed: %s", err->message);
    report_sort(report, "name");
    return true;
}

/* The list that the controller chooses nodes by serves where no file is given. */
static bool adopt_prices(struct invocation *call, struct savings *savings, struct error *err) {
    const char *list = call->settings->price_list;
    return savings->prices.source == PRICES_FILE || text_empty(list) ||
           prices_read_text(&call->arena, str_of(list), &savings->prices, err) ||
           error_wrap(err, "the controller's setting price-list");
}

static bool gather(struct selection *selection, struct savings *savings, struct error *err) {
    if (!selection_open(selection, true, err) || !adopt_prices(selection->call, savings, err)) return false;
    savings_prepare(savings);
    if (!read_workloads(selection, err)) return false;
    savings->prometheus_address = selection->prometheus;
    savings_begin(savings);
    return advise(selection, err) && savings_finish(savings, err);
}

static void print(const struct selection *selection, const struct savings *savings) {
    struct invocation *call = selection->call;
    const struct plan_view view = plan_view_make(&call->arena, selection, savings);
    if (!output_is_for_people(call->output))
        VEC_EACH (note, &view.notes) log_warning("%s", *note);
    switch (call->output) {
    case OUTPUT_JSON:
    case OUTPUT_YAML: plan_print_document(&view); break;
    case OUTPUT_CSV: plan_print_csv(&view); break;
    case OUTPUT_MARKDOWN: plan_print_markdown(&view); break;
    case OUTPUT_HTML: plan_print_html(&view); break;
    default: plan_print_text(&view);
    }
}

static bool run(struct invocation *call, struct error *err) {
    const struct plan_options *options = call->options;
    struct selection selection = {.call = call, .options = &options->sources};
    struct savings savings = {.report = &selection.report};
    bool ok = prepare(&selection, &savings, err) && gather(&selection, &savings, err);
    progress_clear();
    if (ok) print(&selection, &savings);
    savings_close(&savings);
    report_close(&selection.report);
    return ok;
}

const struct command plan_command = {
    .name = "plan",
    .summary = "Tell what the advice is worth, in nodes and money",
    .usage = "plan [WORKLOAD...] [--prices FILE] [--by namespace|group|label=KEY] [--max-utilization 85%]",
    .about = "Give the chosen workloads the sizes of `recommend --apply`, replay their replicas over the history,\n"
             "and pack all pods on the cheapest set of the cluster's nodes. It only reads, and nothing need be\n"
             "installed in the cluster.",
    .examples = "# What the whole cluster could save\n"
                "$0 plan -A\n"
                "# At your own prices, by team, with the ten best changes\n"
                "$0 plan -A --prices prices.csv --by label=team -o wide\n"
                "# A report to send\n"
                "$0 plan -A -o html > plan.html",
    .flags = flags,
    .options_size = sizeof(struct plan_options),
    .takes = TAKES_CONNECTION | TAKES_SELECTION | TAKES_CONFIGMAP,
    .settings = FOR_RECOMMEND | FOR_PLAN,
    .outputs = "wide,json,yaml,csv,markdown,html",
    .takes_arguments = true,
    .complete = COMPLETE_WORKLOADS,
    .run = run,
};
