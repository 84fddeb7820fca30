#!/usr/bin/env bash
# Install the binary, its plugin names and completions under PREFIX (/usr/local), honouring DESTDIR.
set -euo pipefail
source "$(dirname "$0")/common.bash"

prefix=${DESTDIR:-}${PREFIX:-/usr/local}
binary=$(binary_for "$(debian_architecture)")
install -D -m 755 "$binary" "$prefix/bin/kubectl-autoscale" ||
  die "cannot write to $prefix: run this as root, or with PREFIX=~/.local"
for name in kubectl-autoscaler kubectl_complete-autoscaler; do ln -sfn kubectl-autoscale "$prefix/bin/$name"; done
install -D -m 644 completions/kubectl-autoscale.bash "$prefix/share/bash-completion/completions/kubectl-autoscale"
install -D -m 644 -t "$prefix/share/zsh/site-functions" completions/_kubectl-autoscale
install -D -m 644 -t "$prefix/share/fish/vendor_completions.d" completions/kubectl-autoscale.fish
add_notices "$prefix/share/doc/kubectl-autoscale/licenses"
say "Installed $prefix/bin/kubectl-autoscale. For \`kubectl autoscale status\`, add this to your shell's start-up file:"
say '  eval "$(kubectl-autoscale shell-init)"'
