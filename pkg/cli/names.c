#include "cli/names.h"

#include "base/log.h"
#include "base/program.h"
#include "cli/complete.h"
#include "cli/handover.h"

/* kubectl's global flags that change nothing for us, with a value and without. */
#define IDLE_VALUE_FLAGS "--cache-dir,--kuberc,--log-flush-frequency,--profile,--profile-output,--vmodule"
#define IDLE_SWITCHES "--match-server-version,--warnings-as-errors"
/* All flags of kubectl and its own autoscale that take a value and are not among our shared ones. */
#define FOREIGN_VALUE_FLAGS                                                                                            \
    IDLE_VALUE_FLAGS ",--password,--username,-f,--filename,-k,--kustomize,--name,--template,--field-manager,"          \
                     "--min,--max,--cpu,--cpu-percent,--memory"

static struct words words_from(struct words words, size_t first) {
    first = MIN(first, words.len);
    return (struct words){.items = words.items + first, .len = words.len - first};
}

/* The first word from `at` on that is neither a flag nor a flag's value; words.len if there is none. */
static size_t next_operand(struct words words, size_t at) {
    while (at < words.len) {
        size_t skipped = command_word_index(words.items + at, words.len - at);
        at += skipped;
        if (skipped == 0 || !list_contains(FOREIGN_VALUE_FLAGS, words.items[at - 1])) break;
        at++;
    }
    return MIN(at, words.len);
}

/* Turns `FLAGS autoscale FLAGS SUBCOMMAND REST` into `SUBCOMMAND FLAGS REST`, in place. */
static struct words without_kubectl(struct words words, size_t verb, size_t subcommand) {
    char *name = words.items[subcommand];
    size_t first = subcommand;
    for (size_t i = subcommand; i-- > 0;) {
        char *word = words.items[i];
        struct short_text flag = short_printf("%.*s", (int)strcspn(word, "="), word);
        bool idle = list_contains(IDLE_VALUE_FLAGS "," IDLE_SWITCHES, flag.text) ||
                    (i > 0 && list_contains(IDLE_VALUE_FLAGS, words.items[i - 1]));
        if (i != verb && !idle) words.items[first--] = word;
    }
    words.items[first] = name;
    return words_from(words, first);
}

static bool asks_for_completions(struct words words) {
    return words.len > 0 && list_contains("__complete,__completeNoDesc", words.items[0]);
}

static bool wants_descriptions(struct words request) { return text_equal(request.items[0], "__complete"); }

static bool is_ours(const struct command *const *commands, const char *word) {
    return text_equal(word, "help") || command_find(commands, word);
}

/* The built-in cannot work without --max, and would answer a slip of ours by asking for that. */
static bool is_slip_of_ours(const struct command *const *commands, struct words words, const char *word) {
    enum { SHORTEST_SLIP = 5 }; /* short names such as rs and sts are close to everything */
    for (size_t i = 0; i < words.len; i++)
        if (text_starts(words.items[i], "--max")) return false;
    struct suggestion nearest = {.typed = str_of(word)};
    for (; *commands; commands++) suggestion_offer(&nearest, (*commands)->name);
    return nearest.best && nearest.typed.len >= SHORTEST_SLIP;
}

static _Noreturn void hand_over(char **argv) {
    struct error err = {0};
    handover_exec(argv, &err);
    log_error("%s", err.message);
    exit(HANDOVER_FAILED);
}

static struct words dispatch_kubectl(const struct command *const *commands, struct words all, char **argv) {
    bool completing = asks_for_completions(all);
    struct words words = words_from(all, completing);
    size_t verb = next_operand(words, 0), subcommand = next_operand(words, verb + 1);
    if (subcommand == words.len || !text_equal(words.items[verb], "autoscale")) hand_over(argv);
    if (completing && subcommand == words.len - 1) {
        /* Our subcommands come first, and the built-in adds its resource types. */
        complete_subcommands(commands, words.items[subcommand], wants_descriptions(all));
        hand_over(argv);
    }
    const char *word = words.items[subcommand];
    if (!is_ours(commands, word) && (completing || !is_slip_of_ours(commands, words, word))) hand_over(argv);
    words = without_kubectl(words, verb, subcommand);
    if (completing) complete_and_exit(commands, words, wants_descriptions(all));
    program_set_name("kubectl autoscale");
    return words;
}

struct words names_dispatch(const struct command *const *commands, int argc, char **argv) {
    struct words words = words_from((struct words){.items = argv, .len = (size_t)argc}, 1);
    const char *name = argc > 0 ? argv[0] : NAME_OWN, *slash = strrchr(name, '/');
    if (slash) name = slash + 1;
    if (text_equal(name, NAME_KUBECTL)) return dispatch_kubectl(commands, words, argv);
    if (text_equal(name, NAME_COMPLETER)) complete_and_exit(commands, words, true);
    if (asks_for_completions(words)) complete_and_exit(commands, words_from(words, 1), wants_descriptions(words));
    program_set_name(text_equal(name, NAME_PLUGIN) ? "kubectl autoscaler" : NAME_OWN);
    return words;
}
