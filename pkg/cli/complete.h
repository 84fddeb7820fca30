/* Shell completion in kubectl's protocol: a line "CANDIDATE[<tab>DESCRIPTION]" for each, and then ":DIRECTIVE". */
#pragma once
#include "cli/names.h"

/* The words follow the program's name; the last is the one being typed. Errors are silent, and it ends within 2 s. */
_Noreturn void complete_and_exit(const struct command *const *commands, struct words words, bool described);
/* Prints the matching subcommands, with no directive. */
void complete_subcommands(const struct command *const *commands, const char *typed, bool described);
