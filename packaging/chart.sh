#!/usr/bin/env bash
# Write the Helm chart to build/chart, from packaging/chart and the manifests that `install` prints.
set -euo pipefail
source "$(dirname "$0")/common.bash"
need jq
build static >&2

# Tests may be reading the last chart, so the new one is made beside it and moved into place.
mkdir -p build/chart
stage=$(mktemp -d build/chart/stage.XXXXXX)
trap 'rm -rf "$stage"' EXIT
chart=$stage/root/kubectl-autoscale
mkdir -p "$chart/files"
cp -r packaging/chart/. LICENSE "$chart"
cp packaging/alerts.yaml "$chart/files"
printf 'version: %s\nappVersion: "%s"\n' "$VERSION" "$VERSION" >>"$chart/Chart.yaml"

print_install() { KUBECONFIG=/dev/null KUBERNETES_SERVICE_HOST='' build/kubectl-autoscale install --dry-run=client -o json "$@"; }
# The templates replace each name that begins with "placeholder".
print_controller() { print_install --image placeholder --configmap placeholder-namespace/placeholder-name "$@"; }

echo 'clusters: [{name: placeholder}]' >"$stage/kubeconfig"
flags_of() { # VARIANT
  case $1 in
  namespace) echo --namespace=placeholder-scope ;;
  management) echo "--cloud-config=$stage/kubeconfig" ;;
  cluster) echo --replicas=2 ;;
  esac
}

print_install --crds-only >"$chart/files/shared.json"

for variant in cluster namespace; do
  print_controller "$(flags_of "$variant")" --leader-elect-resource-name=placeholder-lease \
    --prometheus-address=placeholder-prometheus/placeholder-service:0 |
    jq --slurpfile shared "$chart/files/shared.json" '.items -= $shared[0].items
      | del(.items[] | select(.kind == "Namespace"))
      | del(.items[].spec.template.spec.containers[]?.args[] | select(test("placeholder-(lease|service)")))' \
      >"$chart/files/$variant.json"
done

# The rules of each engine by itself. A release gets the union of its engines' rules.
engines=$(sed -n 's/^| `engines` .* list of \([^|]*\) |.*/\1/p' docs/settings.md | tr -d ,)
for engine in $engines; do
  for variant in cluster management namespace; do
    [[ $engine/$variant != nodes/namespace ]] || continue
    for read_only in true false; do
      print_controller "$(flags_of "$variant")" "--engines=$engine" "--read-only=$read_only" 2>/dev/null |
        jq --arg key "$engine $variant $read_only" \
          '{($key): (.items[] | select(.metadata.name == "kubectl-autoscale:placeholder-namespace:placeholder-name").rules | values)}'
    done
  done
done | jq -s add >"$chart/files/rules.json"

# The settings that the value `settings` may hold: all but secrets, those that `install` chooses, and those with a value
# of their own. The reference page is generated from the table of settings, and a test keeps it current.
while IFS='|' read -r _ name _ value _; do
  name=${name//[\` ]/}
  [[ ! $name =~ ^(engines|cloud-config|prometheus-address)$ ]] || continue
  answer=$(print_controller "--$name=true" 2>&1 >/dev/null) || true
  [[ $answer =~ "holds a secret"|"is left out" ]] || echo "$name $([[ $value == *"may be repeated"* ]] && echo true)"
done < <(grep '^| `' docs/settings.md) |
  jq -Rn '[inputs | split(" ") | {(.[0]): {repeats: (.[1] == "true")}}] | add' >"$chart/files/settings.json"
jq --slurpfile settings "$chart/files/settings.json" --arg engines "$engines" \
  '.properties.settings.properties = ($settings[0] | map_values({})) | .properties.engines.items.enum = ($engines | split(" "))' \
  packaging/chart/values.schema.json >"$chart/values.schema.json"

pack "$stage/root" | gzip -9 -n >"$stage/chart.tgz"
mv "$stage/chart.tgz" "build/chart/kubectl-autoscale-$VERSION.tgz"
echo "build/chart/kubectl-autoscale-$VERSION.tgz"
