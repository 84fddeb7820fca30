/* `recommend --manifests` and `--chart`: the advice, for workloads as files define them. */
#pragma once
#include "cli/selection.h"
#include "vertical/change/proposal.h"

/* The selection has been parsed. Under --check, the rules have their threshold. */
bool recommend_for_files(struct selection *selection, struct proposal_options rules, struct error *err);
