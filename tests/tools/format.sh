#!/usr/bin/env bash
# Rewrite C files as clang-format wants them: format [PATH...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/sources.bash"
cd "$ROOT"

need clang-format
find_sources "$@"
((${#c_files[@]} == 0)) || clang-format -i "${c_files[@]}"
