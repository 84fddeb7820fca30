#include "cli/commands.h"
#include "cli/shell_init/links.h"

#define SHELLS "bash,zsh,fish,sh"

struct shell_init_options {
    const char *dir;
};

static const struct flag flags[] = {
    {.name = "dir",
     .type = FLAG_TEXT,
     .at = offsetof(struct shell_init_options, dir),
     .value_name = "FOLDER",
     .help = "where to keep the links, instead of ~/.local/share/kubectl-autoscale/bin",
     .complete = COMPLETE_FILES},
    {0},
};

static bool run(struct invocation *call, struct error *err) {
    const struct shell_init_options *options = call->options;
    const char *shell = call->arguments.len ? call->arguments.items[0] : "sh";
    if (call->arguments.len > 1 || !list_contains(SHELLS, shell))
        return error_set(err, ERROR_USAGE, "name one shell: bash, zsh, fish or sh");
    const char *folder = text_empty(options->dir) ? links_default_folder(&call->arena, err) : options->dir;
    if (folder) folder = links_install(&call->arena, folder, err);
    if (!folder) return false;
    struct buf code = {0};
    links_path_code(folder, text_equal(shell, "fish"), &code);
    output_finish(&code);
    return true;
}

const struct command shell_init_command = {
    .name = "shell-init",
    .summary = "Make `kubectl autoscale SUBCOMMAND` work in this shell",
    .usage = "shell-init [bash|zsh|fish|sh]",
    .about = "kubectl has a built-in autoscale command, and never runs a plugin of that name. This keeps a link named\n"
             "kubectl in a folder of your own, and prints the shell code that puts the folder first on PATH. The link\n"
             "runs our subcommands, and hands every other call to the real kubectl, which is never changed.",
    .examples = "# In ~/.bashrc or ~/.zshrc\n"
                "eval \"$(kubectl-autoscale shell-init)\"\n"
                "# In ~/.config/fish/config.fish\n"
                "kubectl-autoscale shell-init fish | source\n",
    .flags = flags,
    .options_size = sizeof(struct shell_init_options),
    .takes_arguments = true,
    .words = SHELLS,
    .run = run,
};
