# `recommend -A -f usage.csv -o patch` on 1,000 and then 10,000 Deployments without pods, 100 to a namespace, each of
# which has a quota. The file names workloads without their kind. The figures are the command's own processor time.
cluster_up

add_namespace() { # NUMBER
  jq -n --arg ns "team-$1" '{apiVersion: "v1", kind: "List", items: [
    {apiVersion: "v1", kind: "Namespace", metadata: {name: $ns}},
    {apiVersion: "v1", kind: "ResourceQuota", metadata: {name: "room", namespace: $ns}, spec: {hard: {cpu: "1000"}}},
    (range(100) | {app: "app-\(.)"} as $labels | {apiVersion: "apps/v1", kind: "Deployment",
      metadata: {name: $labels.app, namespace: $ns}, spec: {selector: {matchLabels: $labels},
        template: {metadata: {labels: $labels}, spec: {containers: [{name: "app", image: "images.example/app:1"}]}}}})]}' |
    kubectl create --validate=false -f - >/dev/null
}

measure() { # FIRST-NAMESPACE LAST-NAMESPACE
  export -f add_namespace
  seq "$1" "$2" | xargs -P 8 -I{} bash -c 'add_namespace {}'
  awk -v last="$2" -v now="$EPOCHSECONDS" 'BEGIN {
    print "time,namespace,workload,container,cpu,memory"
    for (i = 0; i < last * 100; i++) printf "%d,team-%d,app-%d,app,250m,400Mi\n", now, i / 100 + 1, i % 100
  }' >"$LAB/usage.csv"
  prints "$(($2 * 100))" grep -c '^kind: Deployment' <(ka recommend -A -f "$LAB/usage.csv" -o patch 2>/dev/null)
  race 3 1 "$BINARY recommend -A -f $LAB/usage.csv -o patch"
  raced 0 cpu
}
few=$(measure 1 10)
many=$(measure 11 100)
figure "recommend -o patch, 1,000 workloads" "$few" s
figure "recommend -o patch, 10,000 workloads" "$many" s
figure "recommend -o patch, ten times the workloads" "$many / $few" x at-most 13
