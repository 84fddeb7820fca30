#!/usr/bin/env bash
# Run tests/e2e/NAME.bats against real control planes: e2e [NAME...] [--filter REGEX] [--routine | --tsan | --asan]
set -euo pipefail
source "$(dirname "$0")/common.bash"
source "$ROOT/tests/tools/programs.bash"
source "$ROOT/tests/tools/deploy_tools.bash"
[[ -z ${BINARY:-} ]] || BINARY=$(realpath "$BINARY")
cd "$ROOT"

variant=static routine="" files=() options=()
while (($#)); do
  case $1 in
  --filter) options+=(--filter "${2:?--filter needs a regular expression}") && shift ;;
  --routine) routine=yes ;;
  --tsan | --asan) variant=${1#--} ;;
  -*) die "unknown option $1" ;;
  *) files+=("tests/e2e/$(basename "$1" .bats).bats") ;;
  esac
  shift
done
if ((${#files[@]} == 0)); then
  # Those with a line "# slow" first, and then the longest, so that no core idles at the end.
  mapfile -t files < <(grep -lx '# slow' tests/e2e/*.bats && grep -Lx '# slow' tests/e2e/*.bats | xargs ls -S)
  if [[ $routine ]]; then
    say "Left to ./build.sh test --release: $(grep -lx '# release' "${files[@]}" | xargs basename -a | xargs)"
    mapfile -t files < <(grep -Lx '# release' "${files[@]}")
  elif [[ $variant == tsan ]]; then
    mapfile -t files < <(grep -lE '^# bats (file|test)_tags=.*tsan' "${files[@]}")
    options+=(--filter-tags tsan)
  fi
fi
((${#files[@]})) || die "no test is tagged tsan"
for file in "${files[@]}"; do [[ -f $file ]] || die "there is no $file"; done

need bats
need_programs
need_deploy_tools
need_declared "${files[@]}"
# A line "# builds: VERB[=ARGUMENT]..." asks for what cannot be made inside the sandbox, which has no network. A verb
# alone makes the most, so it runs last.
sed -n 's/^# builds: //p' "${files[@]}" | xargs -n 1 | LC_ALL=C sort -ur | tr '=' ' ' | xargs -rL 1 ./build.sh >/dev/null
if [[ -z ${BINARY:-} ]]; then
  build "$variant"
  BINARY=$ROOT/build/${variant#static}/kubectl-autoscale
fi
results=build/e2e/$variant
mkdir -p "$results"

# run_file FILE: prints its TAP. Fixed addresses, because older sanitizers cannot start under wide randomisation.
run_file() {
  local lab launcher=() started=$SECONDS status=0
  lab=$results/$(basename "$1" .bats)
  [[ $variant == static ]] || launcher=(setarch -R)
  BINARY=$(realpath -m "$BINARY") VARIANT=$variant timeout --foreground -s KILL "${FILE_TIMEOUT:-900}" \
    tests/tools/sandbox "$lab" "${launcher[@]}" bats --tap --timing --print-output-on-failure "${options[@]}" "$1" \
    </dev/null >"$lab.tap" 2>&1 || status=$?
  if compgen -G "$lab/sanitizer.*" >/dev/null; then
    { echo "not ok - sanitizer report" && sed 's/^/# /' "$lab"/sanitizer.*; } >>"$lab.tap"
  elif ((status != 0)) && ! grep -aq '^not ok' "$lab.tap"; then
    echo "not ok - ended with status $status" >>"$lab.tap"
  fi
  { echo "== $1 ($variant, $((SECONDS - started)) s; logs in $lab)" && cat "$lab.tap"; } | flock "$results" cat
}

# A file spends about half of its time waiting.
for file in "${files[@]}"; do
  while (($(jobs -rp | wc -l) >= ${JOBS:-$(nproc) * 2})); do wait -n || true; done
  run_file "$file" &
done
wait

count() {
  for file in "${files[@]}"; do cat "$results/$(basename "$file" .bats).tap"; done | grep -av ' # skip' | grep -ac "$1" || true
}
passed=$(count '^ok') failed=$(count '^not ok')
((passed + failed > 0)) || die "no test ran"
tally "$passed" "$failed"
