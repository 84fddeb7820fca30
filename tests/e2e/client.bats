# Reaching the API server: kubeconfigs, credentials, proxies and certificates.
# needs: gnutls-serv:gnutls-bin
# shellcheck disable=SC2154 # bats' `run` sets stderr
load lib/all
load lib/client

setup_file() {
  cluster_up faults
  standin_up gateways gateways
  create hpa '{"metadata": {"name": "probe"},
    "spec": {"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "probe"}}}'
}

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  cp "$LAB"/{ca.crt,ca.key,admin.crt,admin.key,token} .
  use_config "" "tokenFile: token"
}

@test "every sample kubeconfig reaches the server, also as Windows saves it" {
  write_plugin login "{\"token\": \"$(<token)\"}"
  local case here=$PWD
  cd /
  for case in "$CASES"/kubeconfigs/*; do
    case=${case##*/}
    fill_in "$case" >"$here/$case"
    [[ $case != merge-* ]] || continue
    reaches --kubeconfig "$here/$case"
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$here/$case"; } >"$here/windows"
    reaches --kubeconfig "$here/windows"
  done
  KUBECONFIG=$here/missing::$here/merge-1.yaml:$here/merge-2.yaml reaches
  assert_contains "$(<"$here/login.calls")" "eks get-token --cluster-name shop --output json shop-admin {"
  assert_contains "$(<"$here/login.calls")" "\"cluster\":{\"server\":\"$API_SERVER\""
}

@test "the kubeconfig in the home folder, flags alone, and a pod's own credentials" {
  unset KUBECONFIG
  HOME=$PWD refused "there is no kubeconfig at $PWD/.kube/config"
  reaches -s 'https://[::1]:6443/' --certificate-authority ca.crt --client-certificate admin.crt --client-key admin.key
  mkdir .kube && cp "$LAB/kubeconfig" .kube/config
  HOME=$PWD reaches

  mkdir -p run/secrets/kubernetes.io/serviceaccount
  echo kube-system >namespace
  cp ca.crt token namespace run/secrets/kubernetes.io/serviceaccount
  forget_requests
  KUBERNETES_SERVICE_HOST=::1 KUBERNETES_SERVICE_PORT=6443 \
    unshare --mount sh -c 'mount --bind run /var/run && exec "$@"' - "$BINARY" status
  eventually says /namespaces/kube-system/horizontalpodautoscalers requests
}

@test "client keys of each kind and form" {
  openssl genrsa -traditional -out rsa.key 4096
  openssl genpkey -algorithm RSA -out pkcs8.key 2>/dev/null
  openssl ecparam -name secp384r1 -genkey -out p384.key
  sign_authority middle ca
  local name
  for name in rsa pkcs8 p384; do
    sign "$name" middle /O=system:masters/CN=me extendedKeyUsage=clientAuth
    printf %s "$(cat "$name.crt" middle.crt)" >chain.crt # with no final newline
    use_config "" "client-certificate: chain.crt, client-key: $name.key"
    reaches
  done
  refused "the client key does not belong to the client certificate" --client-key admin.key
  openssl pkey -in admin.key -aes256 -passout pass:word -out locked.key
  refused "the client key is encrypted" --client-key locked.key
  openssl genpkey -algorithm ed25519 -out ed25519.key
  refused "of an unsupported kind" --client-key ed25519.key
  # Each of its five numbers takes 311 bytes, which together overrun the buffer of BearSSL's decoder.
  printf 'asn1=SEQUENCE:key\n[key]\nv=INTEGER:0\nn=INTEGER:7\ne=INTEGER:3\nd=INTEGER:3\n' >huge.txt
  for name in p q dp dq iq; do printf '%s=INTEGER:0x7%0621d\n' "$name" 1 >>huge.txt; done
  printf -- '-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----\n' \
    "$(openssl asn1parse -genconf huge.txt -noout -out - | base64)" >huge.key
  refused "of an unsupported kind" --client-key huge.key
}

@test "credentials that are wrong, expired or missing are explained, and never shown" {
  refused "refused the credentials (Unauthorized): they have expired" --token stale-secret
  run -1 ka status --token stale-secret -v 9
  assert_lacks "$output" stale-secret
  DAYS=-1 sign old ca /O=system:masters/CN=me extendedKeyUsage=clientAuth
  use_config "" "client-certificate: old.crt, client-key: old.key"
  refused "the client certificate expired at"
  use_config "" "tokenFile: nowhere"
  refused "token file: cannot read $PWD/nowhere"
}

@test "a missing permission names the verb and the resource" {
  run -1 ka status --as nobody
  assert_matches "$output" 'User "nobody" cannot list resource "[a-z]+autoscalers"'
  use_config "" "tokenFile: token, as: somebody, as-uid: '7', as-groups: ['system:masters'], as-user-extra: {a.io/b: [c]}"
  reaches
  assert_json "$(tail -n 1 "$LAB/audit.log")" '.impersonatedUser | .uid == "7" and .extra["a.io/b"] == ["c"]'
}

# bats test_tags=tsan
@test "a running controller takes up a replaced token file" {
  use_config "server: '$FAULT_PROXY'" "tokenFile: token"
  create serviceaccount '{"metadata": {"name": "rotated"}}'
  spawn controller "$BINARY" run --address "$(controller_address)"
  eventually metric_reaches 'api_requests_total.method="GET",code="200"' 1
  kubectl create token rotated | replace_file "$PWD/token"
  add_fault 401 nth=1
  cut_watches
  eventually grep -q '"user":{"username":"system:serviceaccount:default:rotated"' "$LAB/audit.log"
  stop_controller
}

# bats test_tags=tsan
@test "a plugin runs once, and again when its credential is refused or has expired" {
  use_config "" "$(plugin_user ./login)"
  write_plugin login "$(jq -n --rawfile c admin.crt --rawfile k admin.key '{clientCertificateData: $c, clientKeyData: $k}')"
  reaches
  assert_eq "$(wc -l <login.calls)" 1
  rm login.calls
  write_plugin login "{\"token\": \"\$([[ \$(wc -l <login.calls) == 1 ]] && echo stale || cat token)\"}"
  reaches
  assert_eq "$(wc -l <login.calls)" 2
  rm login.calls
  write_plugin login "{\"token\": \"$(<token)\", \"expirationTimestamp\": \"2001-01-01T00:00:00Z\"}"
  reaches
  assert_between "$(wc -l <login.calls)" 2 99
}

@test "a plugin that is missing or fails is explained" {
  use_config "" "$(plugin_user no-such-login 'installHint: get it from your provider')"
  refused "credential plugin no-such-login: the program was not found; get it from your provider"
  use_config "" "$(plugin_user sh "args: [-c, exit 7]")"
  refused "it failed with exit status 7"
  use_config "" "$(plugin_user echo "args: [a-secret]")"
  refused "it did not print an ExecCredential"
  use_config "" "$(plugin_user echo "interactiveMode: Always")"
  refused "it needs a terminal" </dev/null
}

@test "a broken kubeconfig is named by file and line" {
  printf 'clusters:\n- name: a\n\tcluster: {}\n' >tabs.yaml
  refused "kubeconfig tabs.yaml: line 3: " --kubeconfig tabs.yaml
  refused "cannot read nowhere" --kubeconfig nowhere
  refused 'has no context "mian"; did you mean "main"?' --context mian
  use_config "certificate-authority: '', certificate-authority-data: REDACTED" ""
  refused "kubeconfig $PWD/config: line 3: certificate-authority-data: it holds no certificate"
}

@test "a server that is absent, silent or not the API is explained" {
  refused "cannot connect to https://127.0.0.1:6442: Connection refused; check that the cluster" -s https://127.0.0.1:6442
  refused "it does not speak TLS 1.2" -s https://127.0.0.1:3128 --request-timeout 10s
  refused "HTTP request to an HTTPS server" -s http://127.0.0.1:6443
  add_fault stall
  refused "request to $FAULT_PROXY: timed out" -s "$FAULT_PROXY" --request-timeout 1s
}

@test "a large list comes compressed, unless that is turned off" {
  head -c 200000 /dev/zero | tr '\0' a >padding
  jq -n --rawfile padding padding '{metadata: {annotations: {$padding}}}' >patch.json
  kubectl patch hpa probe --patch-file patch.json
  use_config "server: '$GATEWAY'" "tokenFile: token"
  gateway_issued ca /CN=x subjectAltName=DNS:localhost
  reaches --disable-compression
  assert_lacks "$(<"$LAB/gateways.log")" gzip
  reaches
  assert_contains "$(<"$LAB/gateways.log")" "gzip /k8s/c1/apis/autoscaling/v2"
}

@test "an overloaded server is asked again" {
  add_fault 429 match=horizontalpodautoscalers nth=1
  reaches -s "$FAULT_PROXY"
  fault_fired
}

@test "proxies, from the kubeconfig and from the environment" {
  local proxy
  for proxy in http://me:p%40ss@127.0.0.1:3128 https://me:p%40ss@localhost:3129 socks5://me:p%40ss@127.0.0.1:1080; do
    use_config "proxy-url: '$proxy'" "tokenFile: token"
    reaches -s https://localhost:6443
    use_config "proxy-url: '${proxy/p%40ss/guess}'" "tokenFile: token"
    refused "the proxy wants a valid user and password"
    assert_lacks "$stderr" guess
  done
  logged gateways "^socks localhost:6443"
  use_config "server: 'https://$NODE_IP:6443'" "tokenFile: token"
  HTTPS_PROXY=me:p%40ss@127.0.0.1:3128 reaches
  logged gateways "^connect $NODE_IP:6443"
  HTTPS_PROXY=127.0.0.1:3128 NO_PROXY=a.test,10.244.0.0/16 reaches
}

@test "a server's certificate must be valid for its name or address" {
  refused "valid for 127.0.0.1, ::1, $NODE_IP, 10.96.0.1, localhost, not 127.0.0.2" -s https://127.0.0.2:6443
  reaches -s https://127.0.0.2:6443 --tls-server-name 10.96.0.1
  reaches -s https://127.0.0.2:6443 --insecure-skip-tls-verify
  use_config "server: '$GATEWAY'" "tokenFile: token"
  gateway_issued ca /CN=x 'subjectAltName=DNS:*.A.test,DNS:127.0.0.1'
  reaches --tls-server-name b.a.test.
  local name
  for name in a.test c.b.a.test 127.0.0.1 localhost; do refused "not $name;" --tls-server-name "$name"; done
  gateway_issued ca /CN=localhost
  refused "has no subject alternative name"
}

@test "a server's certificate must be current, meant for servers, and signed by the authority" {
  use_config "server: '$GATEWAY'" "tokenFile: token"
  local names=subjectAltName=DNS:localhost
  gateway_issued ca /CN=x "$names" extendedKeyUsage=clientAuth
  refused "not meant for a server"
  DAYS=-1 gateway_issued ca /CN=x "$names"
  refused "its certificate expired at"
  DIGEST=sha1 gateway_issued ca /CN=x "$names"
  refused SHA-1
  sign twin self /CN=test-ca basicConstraints=CA:TRUE
  gateway_issued twin /CN=x "$names"
  refused "signed by an unknown authority; check that the certificate authority given"
  sign plain ca /CN=plain
  sign leaf plain /CN=x "$names" && gateway_shows leaf plain
  refused "signed by one that is not an authority"
  gateway_shows leaf
  refused "signed by an unknown authority" --certificate-authority plain.crt
}

@test "chains in any order, pinned certificates, bundles and the system's roots" {
  use_config "server: '$GATEWAY'" "tokenFile: token"
  KEY=rsa sign_authority upper ca
  sign_authority lower upper
  KEY=rsa sign leaf lower /CN=x subjectAltName=DNS:localhost
  gateway_shows leaf upper admin lower
  reaches
  reaches --certificate-authority leaf.crt
  cat admin.crt token upper.crt >bundle.crt
  reaches --certificate-authority bundle.crt
  use_config "certificate-authority: ''" "tokenFile: token"
  SSL_CERT_FILE=$PWD/ca.crt reaches
  SSL_CERT_FILE=$PWD/lower.crt refused "the system's roots do not include it"
}

@test "an authority's own limits are enforced" {
  use_config "server: '$GATEWAY', certificate-authority: root.crt" "tokenFile: token"
  local limit outside="outside the names, usage or path length"
  sign_authority root self 'nameConstraints=permitted;DNS:localhost,permitted;IP:10.0.0.0/255.0.0.0'
  gateway_issued root /CN=x subjectAltName=DNS:localhost,IP:10.1.2.3
  reaches
  for limit in 'nameConstraints=permitted;DNS:host' 'nameConstraints=excluded;IP:10.1.0.0/255.255.0.0' \
    extendedKeyUsage=clientAuth; do
    sign_authority root self "$limit"
    refused "$outside"
  done
  DAYS=-1 sign_authority root self
  refused "its certificate authority expired at"
  PATH_LENGTH=0 sign_authority root self
  sign_authority middle root
  sign leaf middle /CN=x subjectAltName=DNS:localhost && gateway_shows leaf middle
  refused "$outside"
}

@test "chains with RSA-PSS signatures or critical extensions that we know work, and an unknown one does not" {
  openssl genrsa -out root.key 2048
  sign_authority root self 'nameConstraints=critical,permitted;DNS:localhost' keyUsage=critical,keyCertSign
  use_config "server: $GATEWAY, certificate-authority: root.crt" "tokenFile: token"
  DIGEST='sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest' \
    gateway_issued root /CN=a subjectAltName=critical,DNS:localhost extendedKeyUsage=critical,serverAuth
  reaches
  gateway_issued root /CN=a subjectAltName=DNS:localhost,DNS:other.test
  refused "outside the names"
  gateway_issued root /CN=a subjectAltName=DNS:localhost 1.2.3.4=critical,DER:0500
  refused "an unknown critical extension"
  sign_authority middle root keyUsage=digitalSignature
  sign leaf middle /CN=a subjectAltName=DNS:localhost
  gateway_shows leaf middle
  refused "signed by one that is not an authority"
  # Another key under the root's name.
  cp root.crt true.crt && rm root.key && sign_authority root self
  gateway_issued root /CN=a subjectAltName=DNS:localhost
  refused "signed by an unknown authority" --certificate-authority true.crt
}

# Neither server is an API, so getting as far as its reply shows that both sides took the other's certificate.
@test "Go's and GnuTLS's servers are reached with each kind of key, in both versions" {
  local kind version
  openssl genrsa -out rsa.key 2048
  for kind in prime256v1 secp384r1 secp521r1; do openssl ecparam -name $kind -genkey -noout -out $kind.key; done
  for kind in rsa prime256v1 secp384r1 secp521r1; do
    sign $kind ca /CN=peer subjectAltName=IP:127.0.0.1
    use_config "" "client-certificate: $kind.crt, client-key: $kind.key"
    for version in 3 2; do
      echo "tls_server_config: {cert_file: $kind.crt, key_file: $kind.key, client_ca_file: ca.crt, min_version: TLS1$version,
        max_version: TLS1$version, client_auth_type: RequireAndVerifyClientCert, curve_preferences: [CurveP256]}" >web.yaml
      is_running go || spawn go prometheus --config.file /dev/null --web.config.file web.yaml --web.listen-address 127.0.0.1:9443
      eventually says "not found in namespace default" ka scale deploy/web --replicas 1 -s https://127.0.0.1:9443
      spawn gnutls gnutls-serv --http --port 9444 --x509certfile $kind.crt --x509keyfile $kind.key --x509cafile ca.crt \
        --require-client-cert --verify-client-cert --priority "NORMAL:-VERS-ALL:+VERS-TLS1.$version"
      eventually says "not valid HTTP" ka scale deploy/web --replicas 1 -s https://127.0.0.1:9444
      stop gnutls
    done
  done
  use_config "" ""
  sed -i s/TLS12/TLS13/g web.yaml
  refused "client certificate" -s https://127.0.0.1:9443
  stop go
}

@test "an API server in FIPS mode with TLS 1.3 alone is reached, by token and by certificate" {
  GODEBUG=fips140=on API_FLAGS=--tls-min-version=VersionTLS13 apiserver_restart
  reaches
  use_config "" "client-certificate: admin.crt, client-key: admin.key"
  reaches
}
