#!/usr/bin/env bash
# Check layers, cycles, purity and clashing names in pkg and cmd: the quick part of lint.
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/structure.bash"
cd "$ROOT"
build static
read -r -a C_FLAGS < <(make -s print-flags)

passed=0 failed=0
check layers includes_point_down
check folder-cycles folders_have_no_cycle
check purity model_is_pure
check headers headers_compile_together
check tags tags_are_unique
check call-cycles files_call_one_way "${BUILD:-build}/obj"
tally "$passed" "$failed"
