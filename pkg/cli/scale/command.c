#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/scale/session.h"

#define AT(field) .at = offsetof(struct scale_options, field)

static const struct flag flags[] = {
    {"replicas", .type = FLAG_INT, AT(replicas), .value_name = "N", .help = "set this count now, with no policy"},
    {"current-replicas", .type = FLAG_INT, AT(current_replicas), .value_name = "N",
     .help = "with --replicas: only if the count is this"},
    {"wait", .type = FLAG_BOOL, AT(wait), .help = "with --replicas or --wake: wait until the pods are ready"},
    {"timeout", .type = FLAG_DURATION, AT(timeout), .fallback = "5m",
     .help = "how long --wait waits, or --adopt (20s) for the load"},
    {"min", .type = FLAG_INT, AT(min), .value_name = "N", .help = "fewest replicas; at first 1, or 0 with --target"},
    {"max", .type = FLAG_INT, AT(max), .value_name = "N", .help = "most replicas; with --target, 0 is unbounded"},
    {"schedule", .type = FLAG_TEXTS, AT(schedules), .value_name = "WINDOW",
     .help = "other bounds at times, as in " SCHEDULE_EXAMPLE "; max=0 sleeps; may be repeated"},
    {"for", .type = FLAG_DURATION, AT(lasts), .help = "with --min or --max: only for this long; 0 ends that early"},
    {"cpu", .type = FLAG_TEXT, AT(cpu), .value_name = "70%|500m",
     .help = "CPU use to keep each pod at; 50% if only bounds are given"},
    {"memory", .type = FLAG_TEXT, AT(memory), .value_name = "70%|1Gi", .help = "memory use to keep each pod at"},
    {"behavior", .type = FLAG_TEXT, AT(behavior), .value_name = "YAML", .help = "the HPA's behavior"},
    {"adopt", .type = FLAG_BOOL, AT(adopt),
     .help = "take over the workload's HPA or KEDA ScaledObject, with its values"},
    {"target", .type = FLAG_FLOAT, AT(target), .value_name = "X", .help = "load that one pod can carry",
     .repeats = true},
    {"query", .type = FLAG_TEXT, AT(query), .value_name = "PROMQL",
     .help = "read the load of all pods from Prometheus; may be repeated, each with its --target", .repeats = true},
    {"scrape", .type = FLAG_TEXT, AT(scrape), .value_name = "PORT[/PATH]",
     .help = "read the load from the pods themselves; the path is /metrics by default", .repeats = true},
    {"metric", .type = FLAG_TEXT, AT(metric), .value_name = "NAME",
     .help = "what to scrape: NAME or NAME{label=\"value\"}", .repeats = true},
    {"rate", .type = FLAG_BOOL, AT(rate), .help = "the metric is a counter; use its increase a second",
     .repeats = true},
    {"fallback", .type = FLAG_INT, AT(fallback), .value_name = "N",
     .help = "fewest replicas while the load cannot be read"},
    {"wake-service", .type = FLAG_TEXT, AT(wake_service), .value_name = "SERVICE",
     .help = "wake from zero on the first connection to this Service", .complete = COMPLETE_SERVICES},
    {"wake-bypasses-network-policy", .type = FLAG_BOOL, AT(wake_bypasses_network_policy),
     .help = "sleep even behind a NetworkPolicy, which relayed connections get past"},
    {"wake", .type = FLAG_BOOL, AT(wake), .help = "bring a sleeping workload up"},
    {"pause", .type = FLAG_BOOL, AT(pause), .help = "suspend the policy, leaving at least one replica"},
    {"resume", .type = FLAG_BOOL, AT(resume), .help = "put a paused policy back in force"},
    {"off", .type = FLAG_BOOL, AT(off), .help = "delete the policy, leaving at least one replica"},
    {"all", .type = FLAG_BOOL, AT(all),
     .help = "every workload of the type; without one, Deployments and StatefulSets"},
    {"simulate", .type = FLAG_BOOL, AT(simulate), .help = "replay recorded load, with no cluster"},
    {"filename", 'f', FLAG_TEXT, AT(file), .value_name = "FILE",
     .help = "the trace: CSV with second (or time), value and optionally ready; - is standard input",
     .complete = COMPLETE_FILES},
    {"startup-time", .type = FLAG_DURATION, AT(startup_time), .fallback = "10s",
     .help = "how long a simulated pod takes to become ready"},
    {0},
};

#define LONGEST_OVERRIDE (366 * TIME_DAY)
#define POLICY_FLAGS "min,max,schedule,cpu,memory,behavior,adopt,target,query,scrape,metric,rate,fallback,wake-service"

/* The first form that a flag on the line chooses is the one meant. */
static const struct form {
    const char *chosen_by, *also_takes, *outputs;
    bool takes_settings;
    scale_action *action;
} forms[] = {
    {"simulate", "filename,startup-time,target,min,max,schedule,fallback", "wide,csv,json,yaml", true, NULL},
    {"replicas", "current-replicas,wait,timeout,all", "name", false, scale_set_replicas},
    {"wake", "wait,timeout,all", "name", false, scale_wake},
    {"off", "all", "name", false, scale_remove_policy},
    {"pause", "all", "name,json,yaml", false, scale_write_policy},
    {"resume", "all", "name,json,yaml", false, scale_write_policy},
    {"for", "min,max,all", "name,json,yaml", false, scale_write_policy},
    {POLICY_FLAGS ",wake-bypasses-network-policy", "all,timeout", "name,json,yaml", true, scale_write_policy},
};

static const char *choosing_flag(const struct invocation *call, const struct form *form) {
    for (const struct flag *flag = flags; flag->name; flag++) {
        bool switched_off = flag->type == FLAG_BOOL && text_equal(flag->name, form->chosen_by) &&
                            !*((const bool *)call->options + flag->at);
        if (list_contains(form->chosen_by, flag->name) && invocation_has(call, flag->name) && !switched_off)
            return flag->name;
    }
    bool is_last = form == &forms[COUNT(forms) - 1];
    return is_last && call->setting_flags.len ? call->setting_flags.items[0].name : NULL;
}

static bool check_flags(struct invocation *call, const struct form *form, const char *chosen, struct error *err) {
    const struct scale_options *options = call->options;
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!invocation_has(call, flag->name)) continue;
        if (!list_contains(form->chosen_by, flag->name) && !list_contains(form->also_takes, flag->name))
            return error_set(err, ERROR_USAGE, "--%s does not go with --%s", flag->name, chosen);
        int64_t count = flag->type == FLAG_INT ? *(const int64_t *)((const char *)options + flag->at) : 0;
        if (count < 0 || count > MAX_REPLICAS)
            return error_set(err, ERROR_USAGE, "--%s must be from 0 to %ld", flag->name, MAX_REPLICAS);
    }
    if (call->setting_flags.len && !form->takes_settings)
        return error_set(err, ERROR_USAGE, "--%s does not go with --%s", call->setting_flags.items[0].name, chosen);
    if ((options->max > 0 || (options->lasts && invocation_has(call, "max"))) && options->min > options->max)
        return error_set(err, ERROR_USAGE, "--min %ld is above --max %ld", options->min, options->max);
    if (invocation_has(call, "for") &&
        (options->lasts > 0) != (invocation_has(call, "min") || invocation_has(call, "max")))
        return error_set(err, ERROR_USAGE,
                         "give --min or --max with how long it lasts, as in --min 10 --for 2h, or "
                         "--for 0 alone to end that");
    if (form->action == scale_write_policy && invocation_has(call, "timeout") && !options->adopt)
        return error_set(err, ERROR_USAGE, "--timeout does not go with --%s", chosen);
    if (options->lasts > LONGEST_OVERRIDE) return error_set(err, ERROR_USAGE, "--for can be at most a year");
    return output_format_parse(call->shared.output, form->outputs, &call->output, err) ||
           error_wrap(err, "with --%s", chosen);
}

/* These are not refused, since a command that keeps last year's holiday must go on working. */
static void warn_of_dead_schedules(struct invocation *call) {
    const text_list schedules = scale_schedules(call);
    VEC_EACH (text, &schedules) {
        struct schedule schedule;
        if (schedule_parse(*text, &schedule, &(struct error){0}) && !schedule_ever_opens(&schedule, clock_wall()))
            log_warning("the schedule '%s' will never apply; check that its dates lie ahead and fall on its weekdays",
                        *text);
    }
}

static bool run_form(struct invocation *call, const struct form *form, struct error *err) {
    /* What is wrong with the flags themselves is said once, and with no cluster. */
    if (!scale_spec_patch(call, NULL, err)) return false;
    if (!form->action) return scale_simulate(call, err);
    warn_of_dead_schedules(call);
    struct scale_session session = {.call = call, .options = call->options};
    bool ok = scale_each(&session, form->action, err);
    if (ok && session.options->wait && call->dry_run == DRY_RUN_NONE) scale_wait(&session);
    scale_session_close(&session);
    return ok;
}

static bool run(struct invocation *call, struct error *err) {
    for (const struct form *form = forms; form < forms + COUNT(forms); form++) {
        const char *chosen = choosing_flag(call, form);
        if (chosen) return check_flags(call, form, chosen, err) && run_form(call, form, err);
    }
    return error_set(err, ERROR_USAGE,
                     "say how to scale: --replicas N, a policy such as --min 2 --max 10 --cpu 70%%, "
                     "--wake, --pause, --resume, --off or --simulate");
}

const struct command scale_command = {
    .name = "scale",
    .summary = "Set replicas now, or by a policy on CPU, memory or load",
    .usage = "scale WORKLOAD... --replicas N [--current-replicas N] [--wait]\n"
             "scale WORKLOAD... --min N --max N [--cpu 70%] [--memory 1Gi] [--adopt]\n"
             "scale WORKLOAD... --min N --max N --target X --query PROMQL [--wake-service SERVICE]\n"
             "scale WORKLOAD... --min N --max N --target X --scrape PORT[/PATH] --metric NAME [--rate]\n"
             "scale WORKLOAD... --query Q1 --target X1 --query Q2 --target X2 [--cpu 70% --max N]\n"
             "scale WORKLOAD... --schedule " SCHEDULE_EXAMPLE "...\n"
             "scale WORKLOAD... --min N --for DURATION\n"
             "scale WORKLOAD... --wake | --pause | --resume | --off\n"
             "scale --simulate -f trace.csv --target X",
    .about =
        "A workload is anything with a /scale subresource: TYPE/NAME, TYPE NAME..., a selector (-l), or - for a list "
        "on standard input. One failure does not stop the rest.\n\n"
        "The policy flags create or update the workload's ScalePolicy. Flags left out keep their values, and an "
        "empty value removes one. Equal bounds hold a fixed count. --cpu and --memory are served by an HPA, and "
        "need no controller. --target scales on load as Knative does, down to zero, and needs a running controller. "
        "Of several loads, the one that asks for most pods wins. The controller also follows --schedule and --for.",
    .examples = "# Keep CPU at 70% of its request, with 2 to 10 pods\n"
                "$0 scale deploy/web --min 2 --max 10 --cpu 70%\n"
                "# One pod for each 50 requests a second, and none when there are none\n"
                "$0 scale deploy/api --min 0 --max 20 --target 50 --query 'sum(rate(requests_total[30s]))'\n"
                "# Read requests in flight from the pods, and wake on the first connection\n"
                "$0 scale deploy/api --min 0 --target 10 --scrape 9090 --metric in_flight --wake-service api\n"
                "# Five pods in office hours, and none at night\n"
                "$0 scale deploy/web --schedule " SCHEDULE_EXAMPLE " --schedule '22:00-06:00 Europe/Berlin max=0'\n"
                "# At least ten pods for the next two hours\n"
                "$0 scale deploy/web --min 10 --for 2h\n"
                "# Stop everything with a label\n"
                "$0 scale -l tier=batch --replicas 0\n"
                "# Try a policy on recorded load\n"
                "$0 scale --simulate -f trace.csv --target 50 --stable-window 2m",
    .flags = flags,
    .options_size = sizeof(struct scale_options),
    .takes = TAKES_CONNECTION | TAKES_SELECTION | TAKES_DRY_RUN | TAKES_CONFIGMAP,
    .settings = FOR_SCALE,
    .outputs = "name,json,yaml,csv,wide",
    .takes_arguments = true,
    .complete = COMPLETE_WORKLOADS,
    .run = run,
};
