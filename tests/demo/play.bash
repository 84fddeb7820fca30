# Plays one scene, tests/demo/NN-NAME.sh, in a sandbox of its own. A scene has the test library and these functions.
set -euo pipefail
source "$(dirname "$0")/../e2e/lib/all.bash"

styled() { # SGR-CODE TEXT
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then printf '\e[%sm%s\e[0m\n' "$1" "$2"; else echo "$2"; fi
}

title() { echo && styled '1;36' "== $*"; }
narrate() { echo && styled 2 "# $*"; }

# show LINE: prints a line of shell as if it had been typed, and runs it.
show() {
  styled 1 "\$ $1"
  eval "$1"
}

# `kubectl autoscale` is ours, as after shell-init.
mkdir "$LAB/bin"
ln -s "$BINARY" "$LAB/bin/kubectl"
ln -s "$BINARY" "$LAB/bin/kubectl-autoscale"
PATH=$LAB/bin:$PATH

trap '(($? == 0)) || [[ ! -f $LAB/controller.log ]] || show_log controller' EXIT
source "$1"
