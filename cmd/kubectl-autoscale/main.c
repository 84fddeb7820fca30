#include "base/log.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/names.h"
#include "cli/progress.h"

static const struct command *const commands[] = {
    &plan_command,
    &run_command,
    &recommend_command,
    &scale_command,
    &reconfigure_command,
    &status_command,
    &install_command,
    &shell_init_command,
    &completion_command,
    &version_command,
    NULL,
};

static bool dispatch(struct invocation *call, char **words, size_t count, struct error *err) {
    static char *version_word[] = {"version"};
    if (count == 1 && text_equal(words[0], "--version")) words = version_word;
    if (!invocation_parse(call, commands, words, count, err)) return false;
    if (!call->shared.help) return call->command->run(call, err);
    if (call->command)
        help_print_command(call->command);
    else
        help_print_overview(commands);
    return true;
}

int main(int argc, char **argv) {
    struct invocation call;
    struct error err = {0};
    struct words words = names_dispatch(commands, argc, argv);
    if (!dispatch(&call, words.items, words.len, &err)) {
        progress_clear();
        log_error("%s", err.message);
        call.status = err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    }
    invocation_release(&call);
    return (int)call.status;
}
