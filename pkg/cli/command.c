/* Parses a command line against the tables. */
#include "cli/command.h"

#include "base/log.h"
#include "base/program.h"
#include "engine/published_state.h"
#include "settings/rules.h"

enum { DEBUG_VERBOSITY = 5 };

struct parser {
    struct invocation *call;
    offered_flags offered;
    char *const *words;
    size_t count, next;
};

static bool is_flag(const char *word) { return word[0] == '-' && word[1]; }

static const struct offered_flag *find_long(const offered_flags *offered, struct str name) {
    VEC_EACH (entry, offered)
        if (str_is(name, entry->flag.name)) return entry;
    return NULL;
}

static const struct offered_flag *find_letter(const offered_flags *offered, char letter) {
    VEC_EACH (entry, offered)
        if (entry->flag.letter == letter) return entry;
    return NULL;
}

static bool takes_next_word(const offered_flags *offered, const char *word) {
    const struct offered_flag *entry = NULL;
    if (word[1] == '-')
        entry = find_long(offered, str_of(word + 2));
    else if (!word[2])
        entry = find_letter(offered, word[1]);
    return entry && flag_needs_value(&entry->flag);
}

size_t command_word_index(char *const *words, size_t count) {
    struct arena arena = {0};
    offered_flags shared = command_flags(NULL, &arena);
    size_t index = 0;
    while (index < count && is_flag(words[index])) index += takes_next_word(&shared, words[index]) ? 2 : 1;
    arena_release(&arena);
    return MIN(index, count);
}

const struct command *command_find(const struct command *const *commands, const char *name) {
    for (; *commands; commands++)
        if (text_equal((*commands)->name, name)) return *commands;
    return NULL;
}

static bool refuse_command(const struct command *const *commands, const char *name, struct error *err) {
    struct suggestion nearest = {.typed = str_of(name)};
    for (; *commands; commands++) suggestion_offer(&nearest, (*commands)->name);
    if (nearest.best)
        return error_set(err, ERROR_USAGE, "unknown command \"%s\"; did you mean %s?", name, nearest.best);
    return error_set(err, ERROR_USAGE, "unknown command \"%s\"; see `%s help`", name, program_name());
}

static bool point_to_help(const struct invocation *call, struct error *err) {
    if (!call->command) return error_hint(err, "see `%s help`", program_name());
    return error_hint(err, "see `%s %s --help`", program_name(), call->command->name);
}

/* Only the name is quoted: the value may be a credential. */
static bool refuse_flag(struct parser *parser, struct str name, struct error *err) {
    const char *refusal = setting_unsupported_reason(arena_str(&parser->call->arena, name));
    if (refusal) return error_set(err, ERROR_USAGE, "--%.*s is not supported: %s", STR_ARG(name), refusal);
    struct suggestion nearest = {.typed = name};
    VEC_EACH (entry, &parser->offered) suggestion_offer(&nearest, entry->flag.name);
    /* A server's bare name means its address, though another of its flags may be nearer in spelling. */
    const char *address = arena_printf(&parser->call->arena, "%.*s-address", STR_ARG(name));
    VEC_EACH (entry, &parser->offered)
        if (text_equal(entry->flag.name, address)) nearest.best = address;
    error_fill(err, ERROR_USAGE, "unknown flag --%.*s", STR_ARG(name));
    const struct command *command = parser->call->command;
    if (command && command->complete == COMPLETE_SETTINGS && setting_find(arena_str(&parser->call->arena, name)))
        return error_hint(err, "give a setting as %.*s=VALUE, without the dashes", STR_ARG(name));
    return nearest.best ? error_hint(err, "did you mean --%s?", nearest.best) : point_to_help(parser->call, err);
}

static void *options_of(struct invocation *call, const struct offered_flag *entry) {
    return entry->shared ? &call->shared : call->options;
}

/* A wrapper script may give a default that its caller overrules, so the last value stands, as it does for kubectl. It
 * does not where the other was meant to add input or to narrow what is changed. Values may be credentials. */
static bool check_repeat(const struct invocation *call, const struct offered_flag *entry, const char *value,
                         struct error *err) {
    const struct flag *flag = &entry->flag;
    const char *earlier = assignments_get(&call->given, flag->name);
    bool collects =
        flag->repeats || flag->type == FLAG_TEXTS || (entry->setting && entry->setting->type == SETTING_LINES);
    if (!earlier || collects) return true;
    if (flag->complete == COMPLETE_FILES && flag->type == FLAG_TEXT && !entry->shared)
        return error_set(err, ERROR_USAGE, "--%s is given twice, and takes one file; join them into one", flag->name);
    if (text_equal(earlier, value)) return true;
    if (text_equal(flag->name, "selector"))
        return error_set(err, ERROR_USAGE, "--selector is given twice; join the two with a comma");
    log_warning("--%s is given twice, and only the last value counts", flag->name);
    return true;
}

/* `value` is NULL unless it was in the flag's own word. */
static bool take_flag(struct parser *parser, const struct offered_flag *entry, const char *value, struct error *err) {
    struct invocation *call = parser->call;
    const struct flag *flag = &entry->flag;
    if (!value && flag_needs_value(flag)) {
        if (parser->next == parser->count) return error_set(err, ERROR_USAGE, "--%s needs a value", flag->name);
        value = parser->words[parser->next++];
    }
    const char *following = parser->next < parser->count ? parser->words[parser->next] : "";
    if (!value && flag->choices && list_contains(flag->choices, following)) value = parser->words[parser->next++];
    if (!value) value = flag->bare ? flag->bare : "true";

    if (!check_repeat(call, entry, value, err)) return false;
    *VEC_PUSH(&call->arena, &call->given) = (struct assignment){.name = flag->name, .value = value};
    if (!entry->setting) return flag_store(flag, value, options_of(call, entry), &call->arena, err);
    *VEC_PUSH(&call->arena, &call->setting_flags) = (struct assignment){.name = flag->name, .value = value};
    return true;
}

static bool take_long(struct parser *parser, const char *text, struct error *err) {
    struct str name, value;
    bool has_value = str_cut(str_of(text), '=', &name, &value);
    const struct offered_flag *entry = find_long(&parser->offered, name);
    return entry ? take_flag(parser, entry, has_value ? value.ptr : NULL, err) : refuse_flag(parser, name, err);
}

/* -A, -nweb, -n=web, -Aowide */
static bool take_letters(struct parser *parser, const char *letters, struct error *err) {
    /* Go programs take long flags after one dash. */
    struct str name, value;
    str_cut(str_of(letters), '=', &name, &value);
    if (name.len > 1 && find_long(&parser->offered, name)) return take_long(parser, letters, err);
    for (; *letters; letters++) {
        const struct offered_flag *entry = find_letter(&parser->offered, *letters);
        if (!entry) {
            error_fill(err, ERROR_USAGE, "unknown flag -%c", *letters);
            return point_to_help(parser->call, err);
        }
        const char *rest = letters + 1;
        if (*rest == '=') return take_flag(parser, entry, rest + 1, err);
        if (entry->flag.type != FLAG_BOOL) return take_flag(parser, entry, *rest ? rest : NULL, err);
        if (!take_flag(parser, entry, NULL, err)) return false;
    }
    return true;
}

static bool take_words(struct parser *parser, size_t command_index, struct error *err) {
    struct invocation *call = parser->call;
    bool flags_ended = false;
    while (parser->next < parser->count) {
        if (parser->next++ == command_index) continue;
        const char *word = parser->words[parser->next - 1];
        if (flags_ended || !is_flag(word))
            *VEC_PUSH(&call->arena, &call->arguments) = word;
        else if (text_equal(word, "--"))
            flags_ended = true;
        else if (!(word[1] == '-' ? take_long(parser, word + 2, err) : take_letters(parser, word + 1, err)))
            return false;
    }
    return true;
}

static bool store_fallbacks(struct parser *parser, struct error *err) {
    struct invocation *call = parser->call;
    VEC_EACH (entry, &parser->offered)
        if (entry->flag.fallback && !entry->setting && !invocation_has(call, entry->flag.name) &&
            !flag_store(&entry->flag, entry->flag.fallback, options_of(call, entry), &call->arena, err))
            return false;
    return true;
}

static bool interpret(struct invocation *call, struct error *err) {
    const struct command *command = call->command;
    const struct shared_options *shared = &call->shared;
    if (call->arguments.len && !command->takes_arguments) {
        error_fill(err, ERROR_USAGE, "%s takes no arguments, but got \"%s\"", command->name, call->arguments.items[0]);
        return point_to_help(call, err);
    }
    if (command->outputs && !output_format_parse(shared->output, command->outputs, &call->output, err)) return false;
    if (text_equal(shared->dry_run, "client")) call->dry_run = DRY_RUN_CLIENT;
    if (text_equal(shared->dry_run, "server")) call->dry_run = DRY_RUN_SERVER;
    if (shared->verbosity >= DEBUG_VERBOSITY) log_configure(LOG_PLAIN, LOG_DEBUG);
    call->settings = settings_build(&call->setting_flags, NULL, err);
    if (!call->settings) err->kind = ERROR_USAGE;
    return call->settings != NULL;
}

bool invocation_parse(struct invocation *call, const struct command *const *commands, char *const *words, size_t count,
                      struct error *err) {
    *call = (struct invocation){0};
    if (count && text_equal(words[0], "help")) {
        call->shared.help = true;
        words++;
        count--;
    }
    size_t index = command_word_index(words, count);
    if (index < count) {
        call->command = command_find(commands, words[index]);
        if (!call->command) return refuse_command(commands, words[index], err);
        call->options = arena_alloc(&call->arena, call->command->options_size);
    }
    struct parser parser = {
        .call = call, .offered = command_flags(call->command, &call->arena), .words = words, .count = count};
    if (!take_words(&parser, index, err)) return false;
    if (!call->command) call->shared.help = true;
    return !call->command || call->shared.help || (store_fallbacks(&parser, err) && interpret(call, err));
}

void invocation_release(struct invocation *call) {
    if (call->kube) kube_close(call->kube);
    settings_release(call->settings);
    arena_release(&call->arena);
}

bool invocation_has(const struct invocation *call, const char *flag_name) {
    return assignments_get(&call->given, flag_name) != NULL;
}

struct kube *invocation_kube(struct invocation *call, struct error *err) {
    if (call->kube) return call->kube;
    call->kube = kube_open(&call->shared.kube, err);
    if (call->kube) kube_set_dry_run(call->kube, call->dry_run);
    return call->kube;
}

bool invocation_adopt_settings(struct invocation *call, struct error *err) {
    if (!invocation_kube(call, err)) return false;
    settings_release(call->settings);
    call->settings = controller_settings_read(call->kube, call->shared.configmap, &call->setting_flags, err);
    return call->settings != NULL;
}

const char *invocation_namespace(const struct invocation *call) {
    return call->shared.all_namespaces ? NULL : kube_namespace(call->kube);
}

const char *invocation_dry_run_note(const struct invocation *call) {
    static const char *const notes[] = {
        [DRY_RUN_NONE] = "", [DRY_RUN_CLIENT] = " (dry run)", [DRY_RUN_SERVER] = " (server dry run)"};
    return notes[call->dry_run];
}
