/* The subcommands, each defined in the folder of its name. */
#pragma once
#include "cli/command.h"

extern const struct command run_command, status_command, reconfigure_command, install_command;
extern const struct command shell_init_command, completion_command;
extern const struct command scale_command;
extern const struct command plan_command, recommend_command;
extern const struct command version_command;
