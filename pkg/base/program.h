/* The name by which we were called, for help and hints: "kubectl-autoscale", "kubectl autoscaler", "kubectl autoscale".
 */
#pragma once

const char *program_name(void);
/* Call before any task starts. The text is borrowed. */
void program_set_name(const char *name);
