# For the tests of recommendations and of acting on them.

# usage_rows WORKLOAD CONTAINER CPU MEMORY [HOURS]: rows of a usage.csv in $NS, ten minutes apart, up to now.
usage_rows() {
  awk -v now="$EPOCHSECONDS" -v hours="${5:-48}" -v rest="$NS,$1,$1-0,$2,$3,$4" \
    'BEGIN { for (t = now - hours * 3600; t <= now; t += 600) printf "%d,%s\n", t, rest }'
}

# write_usage: makes the file $USAGE of the rows on standard input.
write_usage() { { echo time,namespace,workload,pod,container,cpu,memory && cat; } >"$USAGE"; }

# resources_of OBJECT [CONTAINER]: "REQUEST/LIMIT" of CPU and of memory, in a pod or in a workload's template.
resources_of() {
  field "$1" '(.spec.jobTemplate // .) | (.spec.template // .).spec | (.initContainers // []) + .containers | .[]
    | select(.name == "'"${2:-app}"'").resources
    | "\(.requests.cpu // "-")/\(.limits.cpu // "-") \(.requests.memory // "-")/\(.limits.memory // "-")"'
}

# sized CPU-REQUEST CPU-LIMIT MEMORY-REQUEST MEMORY-LIMIT: an EDIT that sets the first container's; "-" is none.
sized() {
  echo ".spec.template.spec.containers[0].resources = ({requests: {cpu: \"$1\", memory: \"$3\"},
    limits: {cpu: \"$2\", memory: \"$4\"}} | del(.. | select(. == \"-\")))"
}

# An EDIT that adds an init container "setup" and a native sidecar "proxy".
export WITH_SIDECAR='.spec.template.spec.initContainers = [
  {name: "setup", image: "images.example/setup:1"},
  {name: "proxy", image: "images.example/proxy:1", restartPolicy: "Always",
   resources: {requests: {cpu: "500m", memory: "512Mi"}}}]'

# add_workload KIND NAME [EDIT]: a StatefulSet, DaemonSet, Job or CronJob, with the containers of add_deployment.
add_workload() {
  create "${1,,}" "$(jq -n --arg kind "$1" --arg name "$2" '{app: $name} as $labels | {metadata: {name: $name},
    spec: {template: {metadata: {labels: $labels}, spec: {containers: [
      {name: "app", image: "images.example/\($name):1", resources: {requests: {cpu: "100m", memory: "128Mi"}}}]}}}}
    | '"${3:-.}"'
    | if $kind | endswith("Job") then .spec.template.spec.restartPolicy = "Never"
      else .spec.selector.matchLabels = $labels end
    | if $kind == "CronJob" then .spec = {schedule: "0 0 1 1 *", suspend: true, jobTemplate: {spec}} else . end')"
}

# add_hpa NAME METRIC: for the Deployment of that name, from 1 to 10 replicas.
add_hpa() {
  create hpa "$(jq -n --arg name "$1" '{metadata: {name: $name}, spec: {maxReplicas: 10, metrics: ['"$2"'],
    behavior: {scaleDown: {stabilizationWindowSeconds: 0}},
    scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: $name}}}')"
}
export CPU_AT_70='{type: "Resource", resource: {name: "cpu", target: {type: "Utilization", averageUtilization: 70}}}'

# add_checkpoint VPA CONTAINER HOURS: that much history of 250m and 400Mi, which recommends 296m and 511772986 bytes.
add_checkpoint() {
  create checkpoint "$(jq -n --arg vpa "$1" --arg container "$2" --argjson hours "$3" '(now | floor) as $now
    | {referenceTimestamp: ($now - $now % 86400 | todate), totalWeight: 100} as $histogram | {
      apiVersion: "autoscaling.k8s.io/v1", kind: "VerticalPodAutoscalerCheckpoint", metadata: {name: "\($vpa)-\($container)"},
      spec: {vpaObjectName: $vpa, containerName: $container},
      status: {version: "v3", firstSampleStart: ($now - $hours * 3600 | todate), lastSampleStart: ($now | todate),
        totalSamplesCount: ($hours * 60), cpuHistogram: ($histogram + {bucketWeights: {"16": 10000}}),
        memoryHistogram: ($histogram + {bucketWeights: {"23": 10000}})}}')"
}

# as_user NAME KUBECTL-CREATE-ROLE-FLAG...: lets that user do just this much in $NS. Pass --as NAME.
as_user() {
  kubectl create role "$1" "${@:2}"
  kubectl create rolebinding "$1" --role "$1" --user "$1"
}

from_file() { ka recommend -f "$USAGE" "$@"; }

# rolled_out DEPLOYMENT COUNT: it has just that many pods, all of its present template and Ready.
rolled_out() {
  field_is "deploy/$1" '[.status.observedGeneration == .metadata.generation, .status.replicas, .status.updatedReplicas,
    .status.readyReplicas]' "[true,$2,$2,$2]" &&
    prints "$2" field "/api/v1/namespaces/$NS/pods?labelSelector=app%3D$1" '.items | length'
}
