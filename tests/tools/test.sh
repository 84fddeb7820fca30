#!/usr/bin/env bash
# Run lint, the unit tests and the end-to-end tests; --release adds the costly ones and ThreadSanitizer: test [--release]
set -euo pipefail
source "$(dirname "$0")/common.bash"
cd "$ROOT"

case ${1:-} in
"") stages=(lint unit "e2e --routine") ;;
--release) stages=(lint unit e2e "e2e --tsan") ;;
*) die "unknown option $1" ;;
esac
mkdir -p build
export TALLY=$ROOT/build/tally
: >"$TALLY"
for stage in "${stages[@]}"; do
  say "=== $stage (at $SECONDS s)"
  counted=$(wc -l <"$TALLY")
  # A stage that stops before it counts, as on a compiler error, is one failure.
  # shellcheck disable=SC2086 # a verb and its option
  ./build.sh $stage || (($(wc -l <"$TALLY") > counted)) || echo "0 1" >>"$TALLY"
done
say "=== done (at $SECONDS s)"
awk '{ passed += $1; failed += $2 } END { print passed " passed, " failed " failed"; exit failed > 0 }' "$TALLY"
