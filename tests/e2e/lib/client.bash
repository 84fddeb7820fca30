# Kubeconfigs, certificates and credential plugins for client.bats. Files are made in the current folder.
# shellcheck disable=SC2154 # bats' `run` sets output and stderr

export GATEWAY=https://localhost:7443/k8s/c1

# reaches FLAG...: `status` shows the HPA that only the real server has.
reaches() {
  run -0 ka status "$@"
  assert_contains "$output" probe
}

# refused PART FLAG...: `status` fails with one line of error that has this part, and prints no data.
refused() {
  run -1 --separate-stderr ka status "${@:2}"
  assert_contains "$stderr" "$1"
  assert_eq "$(wc -l <<<"$stderr")" 1
  assert_eq "$output" ""
}

# use_config CLUSTER-FIELDS USER-FIELDS: both in YAML's flow style. A later field replaces an earlier one.
use_config() {
  export KUBECONFIG=$PWD/config
  cat >config <<END
current-context: main
contexts: [{name: main, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "$API_SERVER", certificate-authority: "$LAB/ca.crt", $1}}]
users: [{name: u, user: {$2}}]
END
}

# write_plugin FILE STATUS: a credential plugin that notes each call in FILE.calls. STATUS is expanded as it runs.
write_plugin() {
  cat >"$1" <<END
#!/bin/bash
echo "\$* \${AWS_PROFILE:-} \$KUBERNETES_EXEC_INFO" >>"\$0.calls"
cat <<JSON
{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1beta1", "status": $2}
JSON
END
  chmod +x "$1"
}
plugin_user() { echo "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: $1, ${2:-}}"; } # COMMAND [FIELDS]

# fill_in CASE: a kubeconfig of tests/cases, whose files lie beside it under relative names.
fill_in() {
  sed -e "s,@SERVER@,$API_SERVER,; s,@TOKEN@,$(<"$LAB/token"),; s,@CA_DATA@,$(base64 -w 0 "$LAB/ca.crt")," \
    -e "s,@CERT_DATA@,$(base64 -w 0 "$LAB/admin.crt"),; s,@KEY_DATA@,$(base64 -w 0 "$LAB/admin.key")," \
    -e "s,@CA_FILE@,ca.crt,; s,@CERT_FILE@,admin.crt,; s,@KEY_FILE@,admin.key,; s,@TOKEN_FILE@,token,; s,@EXEC@,./login," \
    "$CASES/kubeconfigs/$1"
}

# sign NAME ISSUER SUBJECT EXTENSION...: NAME.crt, with NAME.key if that exists. The ISSUER "self" makes a root.
sign() {
  local issuer=(-CA "$2.crt" -CAkey "$2.key")
  [[ $2 != self ]] || issuer=(-key "$1.key")
  [[ -f $1.key ]] || new_key "$1.key"
  # shellcheck disable=SC2086 # a digest, or other options for signing
  openssl req -new -key "$1.key" -subj "$3" |
    openssl x509 -req "${issuer[@]}" -days "${DAYS:-1}" ${DIGEST:+-$DIGEST} -out "$1.crt" \
      -extfile <(printf '%s\n' subjectKeyIdentifier=hash "${@:4}") 2>/dev/null
}
sign_authority() { sign "$1" "$2" "/CN=$1" basicConstraints=critical,CA:TRUE"${PATH_LENGTH:+,pathlen:$PATH_LENGTH}" "${@:3}"; }

# gateway_shows LEAF [CERTIFICATE...]: the chain that the gateway sends from now on.
gateway_shows() {
  cp "$1.key" "$LAB/gateway.key"
  cat "${@/%/.crt}" >"$LAB/gateway.crt"
}

# gateway_issued ISSUER SUBJECT EXTENSION...: it sends a new leaf, alone.
gateway_issued() { sign leaf "$@" && gateway_shows leaf; }
