#!/usr/bin/env bash
# Run the end-to-end tests on a Linux binary made as for macOS, with clang and the portable code: portable [NAME...]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/zig.bash"
cd "$ROOT"

build_with_zig "$(uname -m)-linux-musl" IO=posix BUILD=build/portable
BINARY=build/portable/kubectl-autoscale exec ./build.sh e2e "$@"
