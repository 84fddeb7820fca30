#include "cli/commands.h"

#include "base/file.h"
#include "base/log.h"
#include "cli/reconfigure/nodes.h"
#include "cli/reconfigure/reconfigure.h"
#include "settings/edit.h"

struct reconfigure_options {
    const char *file;
    text_list nodes;
    bool replace, wait;
    int64_t timeout;
};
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
    {.name = "replace", .type = FLAG_BOOL, .at = AT(replace), .help = "also remove every key that is not given"},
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

static bool check_removals(const struct configuration *configuration, const assignments *changes, struct error *err) {
    VEC_EACH (change, changes)
        if (!change->value && !setting_find(change->name) && !assignments_get(&configuration->data, change->name))
            return setting_refuse_name(change->name, err);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct reconfigure_options *options = call->options;
    bool edits = options->file || options->nodes.len || options->replace || !only_names_settings(&call->arguments);
    assignments changes = {0}, nothing = {0};
    struct configuration configuration;
    if ((edits && !collect_changes(call, &changes, err)) || !configuration_read(&configuration, call, err))
        return false;
    if (edits) {
        assignments data = changes_apply(&call->arena, options->replace ? &nothing : &configuration.data, &changes);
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
        log_warning("no controller is running; the next one to start will use these settings");
    return true;
}

const struct command reconfigure_command = {
    .name = "reconfigure",
    .summary = "Show or change the controller's settings, with no restart",
    .usage = "reconfigure [KEY...]\n"
             "reconfigure [KEY=VALUE...] [KEY-...] [-f FILE] [--nodes MIN:MAX:NAME] [--wait]",
    .about = "With no changes, show each setting's value in force and where it came from; -o wide adds what it\n"
             "means. Changes are checked with the controller's own code and written to its ConfigMap, which it\n"
             "reloads between passes. KEY- takes a key out again.",
    .examples = "# What is in force?\n"
                "$0 reconfigure\n\n"
                "# Raise the safety margin, and know that it took hold\n"
                "$0 reconfigure recommendation-margin-fraction=0.3 --wait\n\n"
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
