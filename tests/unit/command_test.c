/* Parsing the command line. */
#include "fixtures.h"

#include "cli/command.h"

struct options {
    int64_t min, timeout;
    bool wait;
};
static const struct flag flags[] = {
    {"min", 0, FLAG_INT, offsetof(struct options, min)},
    {"timeout", 0, FLAG_DURATION, offsetof(struct options, timeout), .fallback = "30s"},
    {"wait", 'w', FLAG_BOOL, offsetof(struct options, wait)},
    {0},
};
static const struct command sample = {.name = "sample",
                                      .flags = flags,
                                      .options_size = sizeof(struct options),
                                      .takes = TAKES_CONNECTION | TAKES_SELECTION | TAKES_DRY_RUN,
                                      .settings = FOR_RECOMMEND,
                                      .outputs = "wide,json",
                                      .takes_arguments = true};
static const struct command plain = {.name = "plain"};

/* What the line comes to, or the error. */
static const char *parse(const char *line) {
    VEC(char *) words = {0};
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        *VEC_PUSH(&fixtures, &words) = arena_str(&fixtures, word);
    struct invocation call;
    struct error err = {0};
    struct buf text = {0};
    if (!invocation_parse(&call, (const struct command *[]){&sample, &plain, NULL}, words.items, words.len, &err)) {
        assert_int_equal(err.kind, ERROR_USAGE);
        buf_add_text(&text, err.message);
    } else if (call.shared.help) {
        buf_printf(&text, "help %s", call.command ? call.command->name : "all");
    } else {
        const struct options *options = call.options;
        buf_printf(&text, "n=%s A=%d o=%d dry=%d min=%ld%s timeout=%ld wait=%d margin=%g",
                   text_or(call.shared.kube.namespace, ""), call.shared.all_namespaces, call.output, call.dry_run,
                   options->min, invocation_has(&call, "min") ? "!" : "", options->timeout, options->wait,
                   call.settings->margin_fraction);
        VEC_EACH (argument, &call.arguments) buf_printf(&text, " [%s]", *argument);
    }
    invocation_release(&call);
    return arena_take(&fixtures, &text);
}

TEST(flags_go_anywhere_and_in_any_form) {
    static const char *const cases[][2] = {
        {"sample", "n= A=0 o=0 dry=0 min=0 timeout=30000 wait=0 margin=0.15"},
        {"-n plain sample a --min 0 - b", "n=plain A=0 o=0 dry=0 min=0! timeout=30000 wait=0 margin=0.15 [a] [-] [b]"},
        {"--namespace=x sample -Awojson --timeout=1m", "n=x A=1 o=2 dry=0 min=0 timeout=60000 wait=1"},
        {"sample -nx -o=wide --wait=false --min -3", "n=x A=0 o=1 dry=0 min=-3! timeout=30000 wait=0"},
        {"sample --dry-run a", "dry=1"},
        {"sample --dry-run server", "dry=2"},
        {"sample --recommendation-margin-fraction 1 -- --wait", "wait=0 margin=1 [--wait]"},
        {"sample -min=4 -namespace x", "n=x A=0 o=0 dry=0 min=4!"},
        {"help sample", "help sample"},
        {"sample --min=1 -h", "help sample"},
        {"--help", "help all"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_contains(parse(cases[i][0]), cases[i][1]);
}

TEST(mistakes_get_the_nearest_meaning) {
    static const char *const cases[][2] = {
        {"smaple", "unknown command \"smaple\"; did you mean sample?"},
        {"sample --timout=1s", "unknown flag --timout; did you mean --timeout?"},
        {"sample --prometheus x", "did you mean --prometheus-address?"},
        {"sample -x", "unknown flag -x; see `kubectl-autoscale sample --help`"},
        {"sample --min", "--min needs a value"},
        {"sample --min=two", "--min: \"two\" is not a whole number"},
        {"sample --dry-run=yes", "is not one of client,server,none"},
        {"sample --recommendation-margin-fraction=x", "--recommendation-margin-fraction: \"x\" is not a number"},
        {"sample --log_dir=/x", "--log_dir is not supported"},
        {"sample -l a=b --selector c=d", "--selector is given twice; join the two with a comma"},
        {"plain extra", "plain takes no arguments"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_contains(parse(cases[i][0]), cases[i][1]);
    expect_lacks(parse("sample --tokn=hunter2"), "hunter2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_go_anywhere_and_in_any_form),
        cmocka_unit_test(mistakes_get_the_nearest_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
