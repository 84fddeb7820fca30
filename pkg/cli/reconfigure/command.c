#include "cli/commands.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/reconfigure/nodes.h"
#include "cli/reconfigure/reconfigure.h"
#include "settings/edit.h"

struct reconfigure_options {
    const char *file, *freeze;
    text_list nodes;
    bool thaw, replace, wait;
    int64_t timeout;
};
#define LONGEST_FREEZE (365 * 24 * TIME_HOUR)
#define AT(member) offsetof(struct reconfigure_options, member)

static const struct flag flags[] = {
    {.name = "filename",
     .letter = 'f',
     .type = FLAG_TEXT,
     .at = AT(file),
     .value_name = "FILE",
     .complete = COMPLETE_FILES,
     .help = "take settings from a ConfigMap, a YAML mapping or KEY=VALUE lines; - is standard input"},
    {.name = "nodes",
     .type = FLAG_TEXTS,
     .at = AT(nodes),
     .value_name = "MIN:MAX:NAME",
     .help = "set a node group's bounds; NAME- takes it off the list. May be repeated"},
    {.name = "freeze",
     .type = FLAG_TEXT,
     .at = AT(freeze),
     .value_name = "DURATION",
     .bare = "true",
     .help = "resize no pod, scale nothing down and remove no node, until --thaw or for this long"},
    {.name = "thaw", .type = FLAG_BOOL, .at = AT(thaw), .help = "end a freeze"},
    {.name = "replace",
     .type = FLAG_BOOL,
     .at = AT(replace),
     .help = "also remove every key that is not given, except freeze"},
    {.name = "wait",
     .type = FLAG_BOOL,
     .at = AT(wait),
     .help = "wait until the controller has accepted or rejected the change"},
    {.name = "timeout",
     .type = FLAG_DURATION,
     .at = AT(timeout),
     .value_name = "DURATION",
     .fallback = "30s",
     .help = "how long --wait waits"},
    {0},
};

static bool only_names_settings(const text_list *arguments) {
    VEC_EACH (word, arguments)
        if (!setting_find(*word)) return false;
    return true;
}

static bool collect_changes(struct invocation *call, assignments *changes, struct error *err) {
    const struct reconfigure_options *options = call->options;
    struct str text;
    if (options->file && !file_read_argument(&call->arena, options->file, SETTINGS_FILE_MAX_BYTES, &text, err))
        return false;
    if (options->file && !changes_parse_file(&call->arena, text, changes, err))
        return error_wrap(err, "%s", options->file);
    VEC_EACH (word, &call->arguments) {
        if (changes_parse_word(&call->arena, str_of(*word), changes, err)) continue;
        const char *nearest = strchr(*word, '=') ? NULL : setting_nearest(*word);
        return nearest && error_hint(err, "did you mean %s=VALUE?", nearest);
    }
    return true;
}

/* A duration is stored as the time at which it ends, so that a restart does not prolong it. */
static bool collect_freeze(struct invocation *call, assignments *changes, struct error *err) {
    const struct reconfigure_options *options = call->options;
    if (!options->freeze) return true;
    if (options->thaw) return error_set(err, ERROR_USAGE, "give --freeze or --thaw, not both");
    const char *value = options->freeze;
    int64_t length;
    if (!text_equal(value, "true")) {
        if (!duration_parse(str_of(value), &length) || length < TIME_SECOND || length > LONGEST_FREEZE)
            return error_set(
                err, ERROR_USAGE,
                "--freeze: \"%s\" is not a duration from 1s to 1y, such as 2h; --freeze alone lasts until --thaw",
                value);
        value = arena_text(&call->arena, timestamp_text(clock_wall() + length + TIME_SECOND - 1).text);
    }
    assignments_put(&call->arena, changes, "freeze", value);
    return true;
}

/* The ConfigMap's data as the command line wants it, but for the node groups. */
static assignments edited_data(const struct configuration *configuration, const assignments *changes) {
    struct arena *arena = &configuration->call->arena;
    const struct reconfigure_options *options = configuration->call->options;
    /* A pipeline that applies the usual settings must not end a freeze in passing. */
    assignments kept = {0};
    assignments_put(arena, &kept, "freeze", assignments_get(&configuration->data, "freeze"));
    assignments data = changes_apply(arena, options->replace ? &kept : &configuration->data, changes);
    if (options->thaw)
        assignments_put(arena, &data, "freeze",
                        assignments_get(&configuration->controller.flags, "freeze") ? "false" : NULL);
    return data;
}

static bool check_removals(const struct configuration *configuration, const assignments *changes, struct error *err) {
    VEC_EACH (change, changes)
        if (!change->value && !setting_find(change->name) && !assignments_get(&configuration->data, change->name))
            return setting_refuse_name(change->name, err);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct reconfigure_options *options = call->options;
    bool edits = options->file || options->freeze || options->thaw || options->nodes.len || options->replace ||
                 !only_names_settings(&call->arguments);
    assignments changes = {0};
    struct configuration configuration;
    int64_t length;
    if (options->freeze && call->arguments.len && duration_parse(str_of(call->arguments.items[0]), &length))
        return error_set(err, ERROR_USAGE, "write the duration with an equals sign: --freeze=%s",
                         call->arguments.items[0]);
    if ((edits && !collect_changes(call, &changes, err)) || !collect_freeze(call, &changes, err) ||
        !configuration_read(&configuration, call, err))
        return false;
    if (edits) {
        assignments data = edited_data(&configuration, &changes);
        if (!reconfigure_nodes(&configuration, &options->nodes, &data, err)) return false;
        if (!check_removals(&configuration, &changes, err) || !configuration_write(&configuration, &data, err))
            return false;
        if (options->nodes.len || assignments_get(&changes, "settings")) reconfigure_check_groups(&configuration);
    } else if (!options->wait) {
        return configuration_show(&configuration, &call->arguments, err);
    }
    if (call->dry_run) return true;
    if (options->wait) return configuration_await(&configuration, options->timeout, err);
    if (configuration.controller.presence == CONTROLLER_ABSENT)
        log_warning("no controller is running; the next one to start will use these settings%s",
                    options->freeze ? ", and until then its HPAs can still scale down" : "");
    return true;
}

const struct command reconfigure_command = {
    .name = "reconfigure",
    .summary = "Show or change the controller's settings, with no restart",
    .usage = "reconfigure [KEY...]\n"
             "reconfigure [KEY=VALUE...] [KEY-...] [-f FILE] [--nodes MIN:MAX:NAME] [--wait]\n"
             "reconfigure --freeze[=DURATION] | --thaw",
    .about = "With no changes, show each setting's value in force and where it came from; -o wide adds what it\n"
             "means. Changes are checked with the controller's own code and written to its ConfigMap, which it\n"
             "reloads between passes. KEY- takes a key out again.",
    .examples = "# What is in force?\n"
                "$0 reconfigure\n\n"
                "# Raise the safety margin, and know that it took hold\n"
                "$0 reconfigure recommendation-margin-fraction=0.3 --wait\n\n"
                "# In an incident: take nothing away for two hours\n"
                "$0 reconfigure --freeze=2h --wait\n\n"
                "# Back to the flag or the default\n"
                "$0 reconfigure recommendation-margin-fraction-\n\n"
                "# Let a node group grow to 20\n"
                "$0 reconfigure --nodes 1:20:workers\n\n"
                "# Check a file in CI, and see what it would change\n"
                "$0 reconfigure -f settings.yaml --replace --dry-run\n",
    .flags = flags,
    .options_size = sizeof(struct reconfigure_options),
    .takes = TAKES_CONNECTION | TAKES_DRY_RUN | TAKES_CONFIGMAP,
    .outputs = "wide,json,yaml,csv",
    .takes_arguments = true,
    .complete = COMPLETE_SETTINGS,
    .run = run,
};
