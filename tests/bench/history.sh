# `recommend -A` on 100 workloads of 2 pods in 5 namespaces, with four days in Prometheus and CPU scraped every 30 s.
# Requests are those to Prometheus and to the API server together. Figures are medians of three runs.
# needs: /usr/bin/time:time
cluster_up
seed_fleet --workloads 100 --pods-per 2
api GET /api/v1/pods | jq -r '.items[].metadata | "\(.namespace) \(.name)"' |
  python3 "$STANDINS/fleet_history.py" "$LAB/krr.json" >"$LAB/history"
prometheus_backfill "$LAB/history"
rm "$LAB/history"
prometheus_up

queries() { curl -fsS "$PROMETHEUS_URL/metrics" | awk '/^prometheus_http_requests_total.*api\/v1/ { n += $2 } END { print n + 0 }'; }
for strategy in balanced peak; do
  for _ in 1 2 3; do
    forget_requests
    asked=$(queries) spent=$(cpu_ms prometheus)
    /usr/bin/time -f '%U %S %M' -o "$LAB/time" "$BINARY" recommend -A --prometheus "$PROMETHEUS_URL" \
      --strategy "$strategy" -o json >"$LAB/advice.json" 2>"$LAB/advice.log"
    echo "$(<"$LAB/time") $(calculate "$(cpu_ms prometheus) - $spent") $(($(queries) - asked + $(requests | wc -l)))"
  done >"$LAB/timings"
  assert_json "$(<"$LAB/advice.json")" '[.items[] | select(.source == "prometheus")] | length == 100'
  # shellcheck disable=SC2016
  {
    figure "recommend, $strategy: processor" "$(median '$1 + $2')" s at-most 0.5
    figure "recommend, $strategy: peak memory" "$(median '$3 / 1024')" MiB at-most 8
    figure "recommend, $strategy: requests" "$(median '$5')" requests at-most 40
    figure "recommend, $strategy: Prometheus's processor" "$(median '$4 / 1000')" s
  }
done
figure "recommend, peak: CPU within 5% of KRR's rule" "$(jq --slurpfile krr "$LAB/krr.json" '[.items[]
  | (.containerRecommendations[0].target.cpu | if endswith("m") then .[:-1] | tonumber else tonumber * 1000 end)
    / $krr[0][.name] | select(. > 0.95 and . < 1.05)] | length' "$LAB/advice.json")" "of 100"
