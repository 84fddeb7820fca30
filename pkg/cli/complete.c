#include "cli/complete.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/candidates.h"
#include "kube/config/kubeconfig.h"

enum { DIRECTIVE_NO_SPACE = 2, DIRECTIVE_NO_FILES = 4 };
enum { PATIENCE_SECONDS = 2 };

/* What the finished words say. Unlike the real parser, the reader passes over anything that it does not know. */
struct line {
    const struct command *command;
    offered_flags flags;
    struct shared_options shared;
    const char *first_argument;
    const struct offered_flag *open_flag; /* its value comes next */
};

/* Takes --name, --name=value, -n, -nvalue and -n=value. *value is NULL if the word has none. */
static const struct offered_flag *find_flag(const struct line *line, const char *word, const char **value) {
    bool is_long = text_starts(word, "--");
    size_t end = is_long ? strcspn(word, "=") : strnlen(word, 2);
    *value = word[end] ? word + end + (word[end] == '=') : NULL;
    VEC_EACH (offered, &line->flags) {
        if (is_long ? str_is((struct str){word + 2, end - 2}, offered->flag.name)
                    : word[1] && word[1] == offered->flag.letter)
            return offered;
    }
    return NULL;
}

static void keep_value(struct line *line, const struct offered_flag *offered, const char *value, struct arena *arena) {
    /* The shell has not yet expanded the line. */
    if (text_starts(value, "~/")) value = arena_printf(arena, "%s%s", text_or(getenv("HOME"), ""), value + 1);
    if (offered->shared) flag_store(&offered->flag, value, &line->shared, arena, &(struct error){0});
}

static void read_word(struct line *line, const struct command *const *commands, const char *word, struct arena *arena) {
    if (line->open_flag) {
        keep_value(line, line->open_flag, word, arena);
        line->open_flag = NULL;
    } else if (word[0] == '-') {
        const char *value;
        const struct offered_flag *offered = find_flag(line, word, &value);
        if (offered && !value && flag_needs_value(&offered->flag))
            line->open_flag = offered;
        else if (offered)
            keep_value(line, offered, value ? value : text_or(offered->flag.bare, "true"), arena);
    } else if (!line->command) {
        line->command = command_find(commands, word);
        line->flags = command_flags(line->command, arena);
    } else if (!line->first_argument) {
        line->first_argument = word;
    }
}

static void offer_subcommands(struct candidates *candidates, const struct command *const *commands) {
    for (; *commands; commands++) candidates_offer(candidates, (*commands)->name, (*commands)->summary);
}

static const char *setting_choices(const struct setting *setting) {
    return setting->type == SETTING_BOOL ? "true,false" : setting->choices;
}

static void offer_settings(struct candidates *candidates) {
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT; setting++) {
        if (setting->traits & (FLAG_ONLY | NO_EFFECT)) continue;
        const char *key = arena_printf(&candidates->arena, "%s=", setting->name);
        if (text_starts(candidates->typed, key))
            candidates_offer_list(candidates, key, setting_choices(setting));
        else
            candidates_offer(candidates, key, setting->help);
    }
}

static void offer_entries(struct candidates *candidates, const struct line *line, enum kubeconfig_section section) {
    text_list names = kubeconfig_names(&candidates->arena, line->shared.kube.kubeconfig, section);
    VEC_EACH (name, &names) candidates_offer(candidates, *name, NULL);
}

static void offer_kind(struct candidates *candidates, const struct line *line, enum completion kind) {
    const struct kube_options *kube = &line->shared.kube;
    switch (kind) {
    case COMPLETE_NOTHING: break;
    case COMPLETE_FILES: candidates->files = true; break;
    case COMPLETE_CONTEXTS: offer_entries(candidates, line, KUBECONFIG_CONTEXTS); break;
    case COMPLETE_CLUSTERS: offer_entries(candidates, line, KUBECONFIG_CLUSTERS); break;
    case COMPLETE_USERS: offer_entries(candidates, line, KUBECONFIG_USERS); break;
    case COMPLETE_NAMESPACES: candidates_offer_objects(candidates, kube, &kube_namespaces); break;
    case COMPLETE_SERVICES: candidates_offer_objects(candidates, kube, &kube_services); break;
    case COMPLETE_WORKLOADS: candidates_offer_workloads(candidates, kube, line->first_argument); break;
    case COMPLETE_OUTPUTS: candidates_offer_list(candidates, "", line->command ? line->command->outputs : NULL); break;
    case COMPLETE_SETTINGS: offer_settings(candidates); break;
    }
}

static void offer_values(struct candidates *candidates, const struct line *line, const struct offered_flag *offered) {
    const char *choices = offered->flag.type == FLAG_BOOL ? "true,false" : offered->flag.choices;
    candidates_offer_list(candidates, "", offered->setting ? setting_choices(offered->setting) : choices);
    offer_kind(candidates, line, offered->flag.complete);
}

static void offer_flags(struct candidates *candidates, const struct line *line) {
    const char *value;
    const struct offered_flag *typed = find_flag(line, candidates->typed, &value);
    if (typed && value && value[-1] == '=') {
        candidates->typed = value; /* the protocol leaves "--flag=" to the shell */
        offer_values(candidates, line, typed);
        return;
    }
    VEC_EACH (offered, &line->flags) {
        const struct flag *flag = &offered->flag;
        if (offered->setting && (offered->setting->traits & NO_EFFECT)) continue;
        candidates_offer(candidates, arena_printf(&candidates->arena, "--%s", flag->name), flag->help);
        if (flag->letter) candidates_offer(candidates, short_printf("-%c", flag->letter).text, flag->help);
    }
}

static void offer(struct candidates *candidates, const struct line *line, const struct command *const *commands) {
    if (line->open_flag) {
        offer_values(candidates, line, line->open_flag);
    } else if (candidates->typed[0] == '-') {
        offer_flags(candidates, line);
    } else if (!line->command) {
        offer_subcommands(candidates, commands);
    } else {
        if (!line->first_argument) candidates_offer_list(candidates, "", line->command->words);
        offer_kind(candidates, line, line->command->complete);
    }
}

static void give_up(UNUSED int signal) {
    static const char nothing[] = ":4\n";
    _exit(write(STDOUT_FILENO, nothing, sizeof(nothing) - 1) < 0);
}

/* A credential plugin must not prompt in the middle of the user's line, and neither it nor a name lookup may hang it.
 */
static void become_quiet_and_impatient(void) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDERR_FILENO);
    signal(SIGALRM, give_up);
    alarm(PATIENCE_SECONDS);
}

void complete_and_exit(const struct command *const *commands, struct words words, bool described) {
    become_quiet_and_impatient();
    struct candidates candidates = {.typed = words.len ? words.items[words.len - 1] : "", .described = described};
    struct line line = {.flags = command_flags(NULL, &candidates.arena)};
    for (size_t i = 0; i + 1 < words.len; i++) read_word(&line, commands, words.items[i], &candidates.arena);
    offer(&candidates, &line, commands);
    alarm(0);
    buf_printf(&candidates.lines, ":%d\n",
               (candidates.files ? 0 : DIRECTIVE_NO_FILES) | (candidates.unfinished ? DIRECTIVE_NO_SPACE : 0));
    output_write(&candidates.lines);
    _exit(EXIT_DONE);
}

void complete_subcommands(const struct command *const *commands, const char *typed, bool described) {
    struct candidates candidates = {.typed = typed, .described = described};
    offer_subcommands(&candidates, commands);
    output_finish(&candidates.lines);
}
