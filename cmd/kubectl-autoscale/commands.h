/* The subcommands, each in the file of its name. */
#pragma once
#include "cli/command.h"

extern const struct command version_command;
