# needs: chromium
load lib/all

setup_file() {
  cluster_up
  python3 "$STANDINS/sample_cluster.py" "$LAB"
}

plan() { ka plan -A -f "$LAB/usage.csv" "$@"; }
priced() { plan --prices "$LAB/prices.csv" "$@"; }

@test "plan opens with nodes, money and proof, and only reads" {
  forget_requests
  run -0 --separate-stderr priced -o wide
  assert_matches "${lines[0]}" "^Today 21 nodes, 7,157 a month. Packed well, today's requests need [0-9]+. With the advice, [0-9]+: [0-9,]+ a month less.$"
  assert_matches "${lines[1]}" '^Replayed over 8 days, no container would have reached its new limit, and CPU was above request [0-9.]+% of the time.$'
  assert_contains "$output" "recommend deployment/web -n shop --filename=$LAB/usage.csv --apply"
  assert_matches "$output" 'analytics/notebook +[0-9.]+ +general-15 +312.44 +has no controller'
  assert_matches "$output" 'shop/deployment/images .* at its minimum of 10 for 100% of the time +minimum 10 to 2'
  assert_matches "$output" 'staging/deployment/preview +4 '
  assert_matches "$output" 'data .* memory, of which .* of c6i.2xlarge'
  assert_eq "$(writes)" ""
}

@test "sizes are those of recommend, the busiest moment counts, and costs add up by any key" {
  run -0 --separate-stderr priced -o json
  assert_json "$output" '.prices == "file" and .nodes.after < .nodes.repacked
    and (.groups | map({(.name): .hourlyPrice}) | add) == {data: 0.564, general: 0.428}
    and (.items[] | select(.name == "api").replicas | .now == 4 and .busiest == 14 and .mean < 10)
    and ([.extraPlacements[] | select(.pod | startswith("api-"))] | length) == 10
    and .monthlyCost.after < (.groups | map(.after * .hourlyPrice * 730) | add) - 100'
  assert_eq "$(jq -cS 'first(.placements[] | select(.pod | startswith("web-"))) | {cpu, memory}' <<<"$output")" \
    "$(ka recommend deploy/web -n shop -f "$LAB/usage.csv" -o patch | grep -A2 requests: | yaml_pair)"
  for key in namespace group label=team; do
    assert_json "$(priced --by $key -o json)" '. as $plan | .costs[-1].name == "(idle)" and all("now", "repacked", "after";
      . as $stage | ($plan.costs | map(.[$stage]) | add) - $plan.monthlyCost[$stage] | fabs < 0.001)'
  done
  assert_eq "$(priced --by label=team -o csv | cut -d , -f 1 | sort | xargs)" "(idle) (none) TEAM data retail"
}
yaml_pair() { tr -d '"' | awk '$1 ~ /cpu|memory/ { sub(":", "", $1); print "{\"" $1 "\":\"" $2 "\"}" }' | jq -scS add; }

@test "the same input gives the same bytes in every format" {
  for format in wide json yaml csv markdown html; do
    assert_eq "$(priced -o $format | cksum)" "$(priced -o $format | cksum)"
  done
}

@test "a missing price, history or permission gives a smaller answer that says so" {
  run -0 plan
  assert_contains "${lines[0]}" "at assumed prices"
  run -0 --separate-stderr plan --prices <(grep -v r6i "$LAB/prices.csv") -o json
  assert_json "$output" '.monthlyCost.now == 4686.6 and .groups[0].hourlyPrice == null'
  assert_contains "$stderr" "there is no price for r6i.2xlarge, so the money leaves out 6 nodes"
  run -0 --separate-stderr ka plan -A -o json
  assert_json "$output" '.replay == null and .nodes.after == .nodes.repacked and any(.notes[]; test("no size is changed"))'

  create /apis/rbac.authorization.k8s.io/v1/clusterroles '{"metadata": {"name": "tenant"}, "rules": [{"verbs": ["get", "list"],
    "apiGroups": ["", "apps", "batch"], "resources": ["pods", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs", "cronjobs"]}]}'
  kubectl create rolebinding tenant -n shop --clusterrole tenant --user tenant
  eventually ka plan -n shop -f "$LAB/usage.csv" --as tenant
  run -0 --separate-stderr ka plan -n shop -f "$LAB/usage.csv" --as tenant -o json
  assert_json "$output" '.nodes.now == null and .monthlyCost.now == null and .replay.containers == 4
    and all(.items[]; .monthlyWorth == null) and any(.notes[]; test("nodes and money are left out"))
    and any(.notes[]; test("HPAs are not replayed"))'
  run -1 plan --as nobody
}

@test "bad flags and prices are refused by name" {
  run -2 plan --by team
  assert_contains "$output" "label=KEY"
  run -2 plan --max-utilization 120%
  run -2 ka plan -f - --prices -
  run -1 plan --prices <(printf 'instance-type,hourly\nm6i.2xlarge,cheap\n')
  assert_contains "$output" 'line 2: hourly "cheap" is not a number'
  run -1 ka plan -A -f "$LAB/absent"
}

@test "OpenCost gives prices, and a load policy is replayed from its query" {
  awk -v now="$EPOCHSECONDS" 'BEGIN {
    for (t = now - 2 * 86400; t <= now; t += 120) print "container_cpu_usage_seconds_total{namespace=\"search\",pod=\"query-7d9f8b6c54-00000\",container=\"app\"}", (t - now) / 2 + 86400, t
    for (t = now - 2 * 86400; t <= now; t += 120) print "container_memory_working_set_bytes{namespace=\"search\",pod=\"query-7d9f8b6c54-00000\",container=\"app\"} 1e9", t
    for (t = now - 2 * 86400; t <= now; t += 120) print "queries_in_flight 20", t
    print "node_total_hourly_cost{node=\"general-1\"} 0.25", now - 60
    print "node_total_hourly_cost{node=\"data-1\"} 0.5", now - 60
    print "# EOF" }' >"$LAB/history"
  prometheus_backfill "$LAB/history"
  prometheus_up
  apply_crds "$ROOT/pkg/horizontal/crd.json"
  create /apis/kubectl-autoscale.dev/v1alpha1/namespaces/search/scalepolicies '{"apiVersion": "kubectl-autoscale.dev/v1alpha1",
    "kind": "ScalePolicy", "metadata": {"name": "query"}, "spec": {"minReplicas": 6, "maxReplicas": 20,
    "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "query"},
    "load": {"target": 100, "query": "sum(queries_in_flight)"}}}'
  create /apis/policy/v1/namespaces/search/poddisruptionbudgets '{"metadata": {"name": "query"},
    "spec": {"minAvailable": 3, "selector": {"matchLabels": {"app": "query"}}}}'
  run -0 --separate-stderr ka plan -n search --prometheus "$PROMETHEUS_URL" -o json
  assert_json "$output" '.prices == "opencost" and .monthlyCost.now == (15 * 0.25 + 6 * 0.5) * 730
    and (.items[] | select(.name == "query").autoscaler | .verdict == "AtMin" and .proposal.min == 4)'
}

@test "an idle workload under a fixed policy is stopped through the policy" {
  apply_crds "$ROOT/pkg/horizontal/crd.json"
  says "kubectl scale deployment/preview -n staging" priced -o wide
  ka scale deploy/preview -n staging --min 4 --max 4
  says "scale deployment/preview -n staging --pause" priced -o wide
}

@test "in a browser the report sorts, filters, fits a phone, fetches nothing and keeps names as text" {
  local hostile='<img src=x onerror=document.title=1>|"&amp;'
  create /api/v1/namespaces/shop/pods "$(jq -n --arg kind "$hostile" '{metadata: {name: "odd", ownerReferences: [
    {apiVersion: "example.com/v1", kind: $kind, name: "x", uid: "x", controller: true}]},
    spec: {nodeName: "general-1", containers: [{name: "app", image: "app"}]}}')"
  assert_contains "$(priced -o markdown)" '\<img src=x onerror=document.title=1\>\|"\&amp;'
  priced -o html >"$LAB/report.html"
  run -0 --separate-stderr python3 "$STANDINS/browser.py" "$LAB/report.html" 390 '(() => {
    const names = () => [...document.querySelectorAll("#workloads tbody tr")].filter(row => row.offsetHeight)
      .map(row => row.cells[0].textContent);
    const first = names()[0];
    document.querySelector("#workloads button").click();
    const sorted = names(), filter = document.getElementById("filter");
    filter.value = "SHOP we";
    filter.dispatchEvent(new Event("input"));
    return {first, sorted, filtered: names(), text: document.body.innerText, images: document.images.length,
      drawings: document.querySelectorAll("svg path.usage").length, width: document.documentElement.scrollWidth};
  })()'
  assert_json "$output" '.requests == 1 and .errors == [] and (.value | .images == 0 and .width == 390 and .drawings == 20
    and .first == "search/deployment/indexer" and .sorted == (.sorted | sort) and .filtered == ["shop/deployment/web"])'
  assert_contains "$(jq -r .value.text <<<"$output")" "$hostile"
}
