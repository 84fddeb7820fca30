# The strategies on public traces, in the folders google and bitbrains of $DATA.
if [[ -z ${DATA:-} ]]; then
  printf '%s\t-\t-\t%s\n' "Strategies on public traces" "not run: give their folder as DATA" >>"$FIGURES"
  exit
fi
backtest() { python3 "$ROOT/tests/bench/backtest.py" "$BINARY" "$DATA/$1" "$2" "$3"; }
ROWS=("memory slack" "days over the memory request" "CPU slack" "CPU samples over the request")
UNITS=(% days % %)

# compare TRACES BOUND...: balanced beside vpa. Each BOUND is an expression over vpa's figure, v, or "-" for none.
compare() {
  local theirs ours i bounds=("${@:2}")
  read -r -a theirs < <(backtest "$1" vpa 24)
  read -r -a ours < <(backtest "$1" balanced 24)
  for i in 0 1 2 3; do
    figure "$1, vpa: ${ROWS[i]}" "${theirs[i]}" "${UNITS[i]}"
    local target=()
    [[ ${bounds[i]} == - ]] || target=(at-most "$(printf %.3g "$(calculate "${bounds[i]//v/${theirs[i]}}")")")
    figure "$1, balanced: ${ROWS[i]}" "${ours[i]}" "${UNITS[i]}" "${target[@]}"
  done
}
compare google "v - 0.1" "v > 7 ? 7 : v - 1" "v - 0.1" "v - 0.01"
compare bitbrains - "v * 2 / 3 - 0.1" - "v * 2 / 3 - 0.01"

read -r _ _ slack over < <(backtest google follow 1)
figure "google, follow each hour: CPU slack" "$slack" % at-most 17.5
figure "google, follow each hour: CPU samples over the request" "$over" % at-most 1.5
