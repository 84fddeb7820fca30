/* Handing a call to the real kubectl, when a link named kubectl led it to us. */
#pragma once
#include "base/error.h"

enum { HANDOVER_FAILED = 127 }; /* the exit status of a shell that cannot find a command */

/* Replaces this process with the first kubectl on PATH that does not lead back to us. Returns only on failure. */
void handover_exec(char **argv, struct error *err);
