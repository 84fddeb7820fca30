# A real node for the test library's control plane: kubelet, containerd and cgroup v2 in a guest that QEMU emulates.

source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib/all.bash"
source "$ROOT/tests/e2e/lib/recommend.bash"

# The guest's address is also a local one, where QEMU passes the kubelet's port on. guest/init has it too.
GUEST_IP=10.244.255.15
IMAGE=images.example/busybox:1
export API_FLAGS="--kubelet-preferred-address-types InternalIP --kubelet-certificate-authority $LAB/ca.crt \
  --kubelet-client-certificate $LAB/admin.crt --kubelet-client-key $LAB/admin.key"
# Emulation makes all that happens on the node slow.
export WITHIN=${WITHIN:-240} POLL_SECONDS=1 LOG_LINES=15

# write_image FILE: BusyBox and guest/hold. It sleeps by default, and so serves as the pods' pause image too.
write_image() (
  mkdir -p "$LAB/image/files/bin" && cd "$LAB/image" || exit
  cp "$GUEST_FILES/bin/busybox" "$ROOT/tests/node/guest/hold" files/bin
  for command in sh cat dd head sleep timeout; do ln -s busybox "files/bin/$command"; done
  tar -cf files.tar --owner 0 --group 0 -C files bin
  jq -n --arg digest "sha256:$(sha256sum files.tar | head -c 64)" '{os: "linux", architecture: "amd64",
    config: {Cmd: ["/bin/sleep", "inf"]}, rootfs: {type: "layers", diff_ids: [$digest]}}' >config.json
  jq -n --arg image "$IMAGE" '[{RepoTags: [$image], Config: "config.json", Layers: ["files.tar"]}]' >manifest.json
  tar -cf "$1" manifest.json config.json files.tar
)

write_guest_disk() { # FILE
  local tree=$LAB/guest
  cp -a "$GUEST_FILES" "$tree"
  cp -a "$ROOT/tests/node/guest" "$tree/lab"
  issue_certificate guest /CN=guest extendedKeyUsage=serverAuth "subjectAltName=IP:$GUEST_IP"
  cp "$LAB"/{ca.crt,guest.crt,guest.key} "$tree/lab"
  API_SERVER=https://$NODE_IP:6443 write_kubeconfig "$tree/lab/kubeconfig" "$(<"$LAB/harness.token")"
  write_image "$tree/lab/image.tar"
  mke2fs -q -t ext4 -O ^has_journal -d "$tree" "$1" 6G
  rm -r "$tree" "$LAB/image"
}

# guest_up: the node "guest", with two cores and 3 GiB. Its disk is NVMe, for which the kernel needs no module.
guest_up() {
  write_guest_disk "$LAB/guest.img" >/dev/null
  spawn guest qemu-system-x86_64 -accel tcg -smp 2 -m 3G -nodefaults -display none -serial stdio -no-reboot \
    -kernel "$GUEST_FILES/boot/vmlinuz" \
    -append "init=/lab/init root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable" \
    -drive "id=disk,file=$LAB/guest.img,format=raw,if=none,cache=unsafe" -device nvme,drive=disk,serial=disk \
    -nic "user,model=virtio-net-pci,ipv6=off,net=${GUEST_IP%.*}.0/24,hostfwd=tcp:$GUEST_IP:10250-$GUEST_IP:10250"
  await guest condition_is node/guest Ready True
}

guest_metrics_up() { standin_up metrics kubelet_metrics "$GUEST_IP"; }

# cadvisor_up: a Prometheus that scrapes the kubelet's cAdvisor every 15 seconds, and nothing else.
cadvisor_up() {
  prometheus_up
  stop exporter
  cat >"$LAB/prometheus.yaml" <<END
scrape_configs:
- job_name: cadvisor
  scrape_interval: 15s
  scrape_timeout: 15s
  scheme: https
  metrics_path: /metrics/cadvisor
  tls_config: {ca_file: "$LAB/ca.crt", cert_file: "$LAB/admin.crt", key_file: "$LAB/admin.key"}
  static_configs: [{targets: ["$GUEST_IP:10250"]}]
END
  signal prometheus HUP
  eventually prints 1 promql 'up{job="cadvisor"}'
}

# add_app NAME REPLICAS SCRIPT [EDIT]: a Deployment whose container runs that shell script, and then sleeps.
add_app() {
  SCRIPT="$3; sleep inf" add_deployment "$1" "$2" ".spec.template.spec |= (.hostNetwork = true
    | .terminationGracePeriodSeconds = 1
    | .containers[0] |= (del(.ports) | .image = \"$IMAGE\" | .command = [\"sh\", \"-c\", env.SCRIPT])) | ${4:-.}"
}

pod_logged() { says "$2" api GET "$(path_of "pod/$1")/log"; }        # POD TEXT, from its container's present run
app_status() { field "pod/$1" ".status.containerStatuses[0] | $2"; } # POD FILTER
app_is() { prints "$3" app_status "$1" "$2"; }                       # POD FILTER EXPECTED

# pods_are_idle COUNT: the metrics API shows so many pods in $NS with under 150m and 32Mi.
pods_are_idle() {
  field_is "/apis/metrics.k8s.io/v1beta1/namespaces/$NS/pods" '[.items[].containers[].usage
    | select((.cpu | rtrimstr("n") | tonumber) < 150e6 and (.memory | tonumber) < 32 * 1048576)] | length' "$1"
}

# inspector_up: a pod that sees all cgroups. Reading one from inside would cost a small container its time and memory.
inspector_up() {
  NS=default add_app inspector 1 true '.spec.template.spec |= (.volumes = [{name: "all", hostPath: {path: "/sys/fs/cgroup"}}]
    | .containers[0].volumeMounts = [{name: "all", mountPath: "/cgroups", readOnly: true}])'
  NS=default eventually ready_replicas_are inspector 1
}

# cgroup_of POD FILE: prints that file of the pod's cgroup, which bounds its containers' own.
cgroup_of() {
  kubectl exec -n default deploy/inspector -- cat "$(field "pod/$1" '"/cgroups/kubepods/\(.status.qosClass
    | if . == "Guaranteed" then "" else ascii_downcase end)/pod\(.metadata.uid)"')/$2"
}

# cpu_request_in_force POD LEAST MOST: its request is so many millicores, and its cgroup has the weight for that.
cpu_request_in_force() {
  local millicores
  millicores=$(field "pod/$1" '.spec.containers[0].resources.requests.cpu | rtrimstr("m")')
  assert_between "$millicores" "$2" "$3"
  prints $((1 + (millicores * 1024 / 1000 - 2) * 9999 / 262142)) cgroup_of "$1" cpu.weight
}

# memory_limit_in_force POD LEAST MOST: its limit is so many MiB, in its spec and in its cgroup.
memory_limit_in_force() {
  local mebibytes
  mebibytes=$(field "pod/$1" '.spec.containers[0].resources.limits.memory | rtrimstr("Mi")')
  assert_between "$mebibytes" "$2" "$3"
  prints $((mebibytes << 20)) cgroup_of "$1" memory.max
}

# clear_node: removes the Deployments of $NS, and waits until the node has their room again.
clear_node() {
  kubectl delete deployments --all >/dev/null
  eventually field_is pod '.items | length' 0
}

# finish_node_test: a teardown. It keeps the pods' last state, which tells most about a failure.
finish_node_test() {
  local status=0
  [[ -n ${BATS_TEST_COMPLETED:-} ]] || kubectl get pods -o wide
  field pod . >"$LAB/$NS.pods.json"
  finish_test || status=$?
  clear_node && return "$status"
}
