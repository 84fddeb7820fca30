# A real control plane. API_FLAGS and KCM_FLAGS add flags; KEY=rsa makes RSA certificates instead of ECDSA ones.

export NODE_IP=10.244.0.1

# The Go programs trade memory, which is plentiful, for less collecting.
spawn_go() { GOGC=400 spawn "$@"; }

new_key() { # FILE
  if [[ ${KEY:-ec} == rsa ]]; then
    openssl genrsa -traditional -out "$1" 2048
  else
    openssl ecparam -name prime256v1 -genkey -noout -out "$1"
  fi
}

# issue_certificate NAME SUBJECT EXTENSION...: makes $LAB/NAME.crt and .key, signed by the cluster's CA.
issue_certificate() {
  new_key "$LAB/$1.key"
  openssl req -new -key "$LAB/$1.key" -subj "$2" |
    openssl x509 -req -CA "$LAB/ca.crt" -CAkey "$LAB/ca.key" -days 30 -extfile <(printf '%s\n' "${@:3}") \
      -out "$LAB/$1.crt" 2>/dev/null
}

# write_kubeconfig FILE TOKEN [NAMESPACE]
write_kubeconfig() {
  cat >"$1" <<END
apiVersion: v1
kind: Config
current-context: test
clusters:
- name: test
  cluster:
    server: $API_SERVER
    certificate-authority-data: $(base64 -w 0 "$LAB/ca.crt")
users:
- name: test
  user:
    token: $2
contexts:
- name: test
  context:
    cluster: test
    user: test
    namespace: "${3:-default}"
END
}

# The user "harness" is the components, the stand-ins and `api`. Only the others' requests are audited.
make_credentials() {
  new_key "$LAB/ca.key"
  openssl req -x509 -new -key "$LAB/ca.key" -subj /CN=test-ca -days 30 -out "$LAB/ca.crt"
  issue_certificate server /CN=kube-apiserver extendedKeyUsage=serverAuth \
    "subjectAltName=IP:127.0.0.1,IP:::1,IP:$NODE_IP,IP:10.96.0.1,DNS:localhost"
  issue_certificate admin /O=system:masters/CN=admin extendedKeyUsage=clientAuth
  new_key "$LAB/sa.key"
  openssl rand -hex 16 >"$LAB/token"
  openssl rand -hex 16 >"$LAB/harness.token"
  printf '%s,%s,%s,system:masters\n' "$(<"$LAB/token")" admin 1 "$(<"$LAB/harness.token")" harness 2 >"$LAB/tokens.csv"
  write_kubeconfig "$LAB/kubeconfig" "$(<"$LAB/token")"
  write_kubeconfig "$LAB/harness.kubeconfig" "$(<"$LAB/harness.token")"
  cat >"$LAB/audit.yaml" <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [harness, "system:apiserver"]}
- {level: Metadata, verbs: [watch], omitStages: [ResponseComplete]}
- {level: Metadata}
END
}

apiserver_start() {
  local extra
  read -r -a extra <<<"${API_FLAGS:-}"
  : >>"$LAB/audit.log"
  spawn_go apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 6443 --bind-address :: \
    --advertise-address "$NODE_IP" --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16,fd00:96::/112 \
    --tls-cert-file "$LAB/server.crt" --tls-private-key-file "$LAB/server.key" --client-ca-file "$LAB/ca.crt" \
    --token-auth-file "$LAB/tokens.csv" --authorization-mode RBAC --service-account-issuer https://localhost \
    --service-account-key-file "$LAB/sa.key" --service-account-signing-key-file "$LAB/sa.key" \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --audit-policy-file "$LAB/audit.yaml" --audit-log-path "$LAB/audit.log" --audit-log-maxsize 10000 \
    --profiling=false "${extra[@]}"
  await apiserver api GET /readyz
  eventually exists namespace/default
}

apiserver_stop() { stop apiserver; }
apiserver_restart() { apiserver_stop && apiserver_start; }

kcm_up() {
  local extra controllers=deployment,replicaset,statefulset,daemonset,job,cronjob,garbagecollector,namespace
  controllers+=,serviceaccount,disruption,horizontalpodautoscaling,endpointslice,resourcequota,clusterrole-aggregation
  read -r -a extra <<<"${KCM_FLAGS:-}"
  spawn_go kcm kube-controller-manager --kubeconfig "$LAB/harness.kubeconfig" --secure-port 0 --leader-elect=false \
    --kube-api-qps 500 --kube-api-burst 1000 --controllers "$controllers" \
    --horizontal-pod-autoscaler-sync-period 1s --horizontal-pod-autoscaler-downscale-stabilization 2s \
    --horizontal-pod-autoscaler-cpu-initialization-period 0s --horizontal-pod-autoscaler-initial-readiness-delay 0s \
    "${extra[@]}"
  NS=default await kcm exists serviceaccount/default
}

scheduler_up() {
  spawn_go scheduler kube-scheduler --kubeconfig "$LAB/harness.kubeconfig" --secure-port 0 --leader-elect=false \
    --kube-api-qps 500 --kube-api-burst 1000
}

proxy_up() {
  exists node/node-1 2>/dev/null || add_node node-1
  spawn_go proxy kube-proxy --kubeconfig "$LAB/harness.kubeconfig" --proxy-mode nftables --hostname-override node-1 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0 \
    --oom-score-adj 0 --healthz-bind-address 127.0.0.1:10256 --metrics-bind-address 127.0.0.1:10249
  await proxy nft list chain ip kube-proxy services
}

# cluster_up [COMPONENT...]: etcd and the API server, then COMPONENT_up for each in turn:
# kcm, scheduler, proxy, kubelet (after scheduler, if both), metrics, prometheus, faults.
cluster_up() {
  local component
  make_credentials
  spawn_go etcd etcd --data-dir "$LAB/etcd/data" --quota-backend-bytes 8000000000 --unsafe-no-fsync \
    --heartbeat-interval 50 --election-timeout 250 --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  await etcd curl -fsS http://127.0.0.1:2379/health
  apiserver_start
  for component; do "${component}_up"; done
}
