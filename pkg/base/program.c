#include "base/program.h"

static const char *called_as = "kubectl-autoscale";

const char *program_name(void) { return called_as; }

void program_set_name(const char *name) { called_as = name; }
