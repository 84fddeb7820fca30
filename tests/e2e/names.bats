# The binary's several names: the kubectl link, the plugin, and completion in real shells.
# needs: zsh fish script:bsdutils /usr/share/bash-completion/bash_completion:bash-completion
# release

load lib/all

setup_file() {
  cluster_up
  use_namespace shop
  add_deployment web
  add_deployment api
  add_service web
  NS=default add_deployment other
  kubectl config set-context arn:aws:eks:prod --cluster test --user test --namespace default
}

setup() {
  REAL=$(command -v kubectl) OURS="kubectl-autoscale $(sed -n 's/^VERSION := //p' "$ROOT/Makefile")"
  LINKS=$HOME/.local/share/kubectl-autoscale/bin
  eval "$(ka shell-init)"
  cd "$BATS_TEST_TMPDIR" || return
}

# wrapper FOLDER SCRIPT: makes FOLDER/kubectl.
wrapper() { mkdir -p "$1" && printf '#!/bin/sh\n%s\n' "$2" >"$1/kubectl" && chmod +x "$1/kubectl"; }

candidates() { ka __completeNoDesc "$@" | paste -sd ' '; }

# tab SHELL SETUP TEXT: types TEXT, a tab and an X at that shell on a terminal, and prints the words that result.
tab() {
  local -A start=([bash]='bash --norc' [zsh]='zsh -f' [fish]='fish --no-config')
  printf '%s\n%s\tX\001echo >words \nexit\n' "$2" "$3" |
    TERM=xterm SHELL=/bin/sh timeout 60 script -qec "${start[$1]} -i" /dev/null >screen || cat -v screen >&2
  cat words
}

completes_in() { # SHELL SETUP PROGRAM
  touch usage.yaml
  prints "$3 shell-init X" tab "$1" "$2" "$3 shell-i"
  prints "$3 status --namespace X" tab "$1" "$2" "$3 status --namesp"
  prints "$3 status --namespace=shop X" tab "$1" "$2" "$3 status --namespace=sh"
  prints "$3 status --context arn:aws:eks:prod X" tab "$1" "$2" "$3 status --context arn:aws:e"
  prints "$3 status -n default deploy/other X" tab "$1" "$2" "$3 status -n default deploy/o"
  prints "$3 status --kubeconfig usage.yaml X" tab "$1" "$2" "$3 status --kubeconfig us"
  prints "$3 reconfigure stable-window=X" tab "$1" "$2" "$3 reconfigure stable-wi"
  prints "$3 reconfigure engines=nodes X" tab "$1" "$2" "$3 reconfigure engines=no"
}

@test "our subcommands run under each name, and help uses that name" {
  prints "$OURS" kubectl autoscale version
  prints "$OURS" kubectl autoscaler version
  prints "$OURS" kubectl --cache-dir /none --warnings-as-errors autoscale version
  says '  kubectl autoscale version' kubectl autoscale version --help
  says '  kubectl autoscaler version' kubectl autoscaler version --help
  says '  kubectl-autoscale version' kubectl-autoscale version --help
  says shell-init kubectl autoscale help
}

@test "status and recommend reach the server through the link, with flags anywhere" {
  metrics_up
  run -0 kubectl autoscale status
  run -0 kubectl autoscaler status
  run -0 kubectl -n default autoscale recommend
  assert_contains "$output" other
  run -0 --separate-stderr bash -o pipefail -c \
    "kubectl get deploy -o name | kubectl autoscale recommend - -o json | jq -c '[.items[].name] | sort'"
  assert_eq "$output" '["api","web"]'
}

@test "the built-in autoscale still creates its HPA" {
  kubectl autoscale deployment web --max=5
  field_is hpa/web .spec.maxReplicas 5
  kubectl autoscale --name status --max 3 deployment api
  field_is hpa/status .spec.scaleTargetRef.name api
  says 'Creates an autoscaler' kubectl autoscale --help
  kubectl delete hpa web status
}

@test "other calls are handed over untouched, in the same process" {
  wrapper big 'printf "[%s]" $$ "$@"; cat; env | grep -c AUTOSCALE; exit 7'
  truncate -s 20M big/kubectl
  PATH=$LINKS:$PWD/big:$PATH run -7 bash -c 'printf "[%s]" $$; exec kubectl -n autoscale get "a b" "" status <<<input'
  assert_matches "$output" $'^\\[([0-9]+)]\\[([0-9]+)]\\[-n]\\[autoscale]\\[get]\\[a b]\\[]\\[status]input\n0$'
  assert_eq "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
}

@test "it never loops: repeated folders, a second copy, a wrapper that calls back, or no kubectl at all" {
  mkdir copy && cp "$BINARY" copy/kubectl
  wrapper back "exec $LINKS/kubectl \"\$@\""
  for path in "$LINKS:$LINKS" "$LINKS:$PWD/copy:$LINKS" "$PWD/copy:$LINKS:$PWD/back"; do
    run -0 timeout 20 env "PATH=$path:${REAL%/*}" kubectl version --client
    assert_contains "$output" 'Client Version: v1.'
    run -127 timeout 20 env "PATH=$path" kubectl version --client
    assert_contains "$output" 'install kubectl'
  done
}

@test "shell-init can be repeated, follows a moved binary, and takes any folder name in every shell" {
  folder="$PWD/it's a \\ \$(dir) *"
  cp "$BINARY" kubectl-autoscale
  ka shell-init --dir "$folder" >/dev/null
  for shell in sh bash zsh; do
    prints "$folder:$PATH" "$shell" -c 'for i in 1 2; do eval "$(./kubectl-autoscale shell-init --dir "$1")"; done
      printf %s "$PATH"' - "$folder"
  done
  prints "$folder/kubectl" fish --no-config -c './kubectl-autoscale shell-init fish --dir $argv[1] | source
    command -v kubectl' "$folder"
  prints "$PWD/kubectl-autoscale" realpath "$folder/kubectl"
}

@test "shell-init never overwrites a kubectl" {
  wrapper file 'echo mine'
  mkdir link && ln -s "$REAL" link/kubectl
  for folder in file link; do
    run -1 --separate-stderr ka shell-init --dir "$folder"
    assert_eq "$output" ''
    assert_contains "$stderr" "$folder/kubectl exists and is not our link"
  done
  prints mine file/kubectl
  prints "$REAL" readlink link/kubectl
  run -2 ka shell-init csh
}

@test "candidates come from the tables, the kubeconfig and the cluster" {
  prints 'recommend reconfigure :4' candidates rec
  prints 'json :4' candidates version -o j
  prints '--recommendation-margin-fraction :4' candidates run --recommendation-m
  prints 'arn:aws:eks:prod test :4' candidates --context ''
  prints 'deployment/api deployment/web :4' candidates recommend ''
  prints 'api web :4' candidates recommend deploy ''
  prints 'deploy/other :4' candidates --context=arn:aws:eks:prod recommend deploy/
  prints 'deploy/other :4' candidates recommend -ndefault deploy/
  prints 'web :4' candidates scale deploy/web --wake-service ''
  prints ':4' candidates reconfigure prometheus-addr
  prints ':4' candidates nonsense --x=1 - -- --=
}

@test "kubectl's own completion reaches ours, and still offers the built-in's" {
  says $'status\t' kubectl __complete autoscale st
  says statefulset kubectl __complete autoscale st
  says deploy/other kubectl __complete -n default autoscale recommend deploy/
  says deploy/web kubectl __complete autoscaler recommend deploy/w
  says namespaces kubectl __complete get names
}

@test "completion gives up quietly on a stalled server or credential plugin" {
  faults_up
  add_fault stall
  run -0 timeout 20 "$BINARY" __complete --server "$FAULT_PROXY" status -n ''
  assert_eq "$output" :4
  fault_fired
  cp "$KUBECONFIG" config
  kubectl --kubeconfig config config set-credentials slow --exec-api-version client.authentication.k8s.io/v1beta1 \
    --exec-command sh --exec-arg -c --exec-arg 'echo Password: >&2; exec sleep 60 3>&- 4>&-'
  run -0 timeout 20 "$BINARY" __complete --kubeconfig config --user slow status -n ''
  assert_eq "$output" :4
}

@test "tab completes in bash" {
  completes_in bash 'source <(kubectl-autoscale completion bash)' kubectl-autoscale
  completes_in bash 'source /usr/share/bash-completion/bash_completion; source <(kubectl completion bash)' 'kubectl autoscale'
}

@test "tab completes in zsh" {
  completes_in zsh "bindkey -e; fpath+=$ROOT/completions; autoload compinit; compinit -u" kubectl-autoscale
  completes_in zsh 'bindkey -e; autoload compinit; compinit -u; source <(kubectl completion zsh)' 'kubectl autoscale'
  prints 'kubectl-autoscale version X' \
    tab zsh 'bindkey -e; autoload compinit; compinit -u; source <(kubectl-autoscale completion zsh)' 'kubectl-autoscale ver'
}

@test "tab completes in fish" {
  completes_in fish 'kubectl-autoscale completion fish | source' kubectl-autoscale
  completes_in fish 'kubectl completion fish | source' 'kubectl autoscale'
}
