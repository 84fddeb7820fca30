/* From the proposals for workloads in files to new versions of those files. */
#pragma once
#include "vertical/manifests/edits.h"

/* Fills in each workload's edits, with a problem for each that cannot be made safely, and drafts the rest. Proposals
 * are brought into line where the files give a container another size, as a key that feeds several does. */
struct drafts manifests_plan(struct manifests *manifests);
