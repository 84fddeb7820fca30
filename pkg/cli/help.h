/* --help, from the tables of commands and flags. */
#pragma once
#include "cli/command.h"

void help_print_overview(const struct command *const *commands);
void help_print_command(const struct command *command);
