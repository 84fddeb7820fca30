#include "base/embed.h"
#include "cli/commands.h"

EMBED(bash_completion, "completions/kubectl-autoscale.bash");
EMBED(zsh_completion, "completions/_kubectl-autoscale");
EMBED(fish_completion, "completions/kubectl-autoscale.fish");

static bool run(struct invocation *call, struct error *err) {
    static const struct {
        const char *shell, *script;
    } scripts[] = {{"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
    for (size_t i = 0; i < COUNT(scripts); i++) {
        if (call->arguments.len != 1 || !text_equal(call->arguments.items[0], scripts[i].shell)) continue;
        output_printf("%s", scripts[i].script);
        return true;
    }
    return error_set(err, ERROR_USAGE, "name one shell: bash, zsh or fish");
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print the completion script for bash, zsh or fish",
    .usage = "completion bash|zsh|fish",
    .about =
        "The script completes kubectl-autoscale: subcommands, flags and settings, and the contexts, namespaces and\n"
        "workloads of the live cluster. `kubectl autoscale` and `kubectl autoscaler` need only kubectl's own\n"
        "completion, and the links that shell-init makes.",
    .examples = "# In ~/.bashrc\n"
                "source <($0 completion bash)\n"
                "# In ~/.zshrc, after compinit\n"
                "source <($0 completion zsh)\n"
                "# Once, for fish\n"
                "$0 completion fish > ~/.config/fish/completions/kubectl-autoscale.fish\n",
    .takes_arguments = true,
    .words = "bash,zsh,fish",
    .run = run,
};
