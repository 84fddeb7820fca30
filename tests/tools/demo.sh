#!/usr/bin/env bash
# Show the subcommands at work on a real local control plane, which is then removed: demo [SCENE...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/programs.bash"
cd "$ROOT"

scenes=()
for name in "${@:-*}"; do
  mapfile -t -O "${#scenes[@]}" scenes < <(compgen -G "tests/demo/[0-9][0-9]-$name.sh" | sort)
  have "$ROOT/tests/demo/[0-9][0-9]-$name.sh" || die "there is no scene '$name' in tests/demo"
done
need_programs
need_declared "${scenes[@]}"
build static
export BINARY=$ROOT/build/kubectl-autoscale
for scene in "${scenes[@]}"; do
  tests/tools/sandbox "build/demo/$(basename "$scene" .sh)" bash tests/demo/play.bash "$scene" </dev/null
done
