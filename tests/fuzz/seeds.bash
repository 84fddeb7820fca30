# seed_NAME writes the first inputs of tests/fuzz/NAME.c into the current folder.

seeds() {
  local text count=0
  for text; do ((++count)) && printf %b "$text" >"seed-$count"; done
}

seed_gzip() { seq 1000 | gzip >numbers && head -c 70000 /dev/zero | gzip >zeros; }

seed_http() {
  seeds 'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nok' \
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nok\r\n0\r\nA: b\r\n\r\n' \
    'HTTP/1.1 403 No\r\nPath: /apis/apps/v1/namespaces/a/deployments/b/scale?watch=true\r\n\r\n{"message":"m"}'
}

seed_json() { seeds '{"items":[{"a":"\\u003c\\ud83d\\ude42\\n"},[1.5e3,true,null]],"metadata":{"continue":""}}'; }

seed_objects() {
  local file count=0 object
  for file in "$ROOT"/tests/cases/vpa/object-*.json; do
    while read -r object; do ((++count)) && echo "$object" >"seed-$count"; done < <(jq -c '.. | objects | select(.spec)' "$file")
  done
  echo '{"metadata": {"name": "a", "labels": {"a": "b"}, "ownerReferences": [{"controller": true, "kind": "Service"}]},
    "spec": {"selector": {"matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}, "ipFamilies": ["IPv4"],
      "ports": [{"name": "a", "port": 1}], "initContainers": [{"name": "b", "restartPolicy": "Always"}],
      "containers": [{"name": "a", "ports": [{"name": "p", "containerPort": 1}], "resources": {"requests": {"cpu": "1"}}}]},
    "endpoints": [{"addresses": ["10.0.0.1"]}], "ports": [{"name": "a", "port": 1}],
    "status": {"phase": "Running", "podIPs": [{"ip": "10.0.0.1"}], "conditions": [{"type": "Ready", "status": "True"}],
      "containerStatuses": [{"name": "a", "lastState": {"terminated": {"reason": "OOMKilled"}}}]}}' >seed-pod
  echo '{"version": "v3", "firstSampleStart": "2026-01-01T00:00:00Z", "lastSampleStart": "2026-01-02T00:00:00Z",
    "totalSamplesCount": 9, "memoryHistogram": {"totalWeight": 1, "bucketWeights": {"175": 1}},
    "cpuHistogram": {"referenceTimestamp": "2026-01-02T00:00:00Z", "totalWeight": 2.5, "bucketWeights": {"3": 10000}}}' \
    >seed-checkpoint
}

seed_certificate() {
  local kind
  for kind in rsa:1024 'ec -pkeyopt ec_paramgen_curve:P-256'; do
    # shellcheck disable=SC2086 # a kind and its options
    openssl req -x509 -newkey $kind -nodes -keyout key -out crt -subj /CN=a -addext extendedKeyUsage=serverAuth \
      -addext 'subjectAltName=DNS:*.a.test,IP:10.0.0.1' \
      -addext 'nameConstraints=permitted;DNS:a.test,excluded;IP:10.1.0.0/255.255.0.0' 2>/dev/null
    openssl x509 -in crt -outform DER -out "seed-${kind::2}"
    openssl pkey -in key -outform DER | cat - crt >"seed-${kind::2}-pair"
  done
  rm key crt
}

seed_quantity() { seeds 1.5Gi 250m 1e3 1h30m0.5s 2026-01-02T03:04:05.6+01:00 'https://a:b@[fd00::1]:1/p?fd00::/8,.a:1'; }
seed_selector() { seeds 'a=1,b!=c,d in (e, f),g notin (),h,!i,a>0,a<2,x.io/y==z'; }
seed_exposition() { seeds 'm{a="b",c!="d"}\n# TYPE m gauge\nm{a="b",e="\\"}"} 1.5e1 17\nm 2\nother NaN\n'; }
seed_schedule() {
  seeds 'Fri-Sun,Wed 2027-03-26..2027-04-04 22:00-02:30 Europe/Berlin min=3 max=4;max=0 until=2027-03-28T00:00:00Z' \
    '0 8,14 * * mon-fri;*/30 18 ? * *'
}
seed_settings() { seeds '\0001m30s' '\0010.5' '\002true' '\003a, b' '\004250Mi' '\005A=true,B=false' '\00610.0.0.1,fd00::1'; }

seed_csv() {
  seeds 'time,value,size\n1767225600,1.5,1Gi\n2026-01-02 03:04:05,"2",\n' \
    '\xef\xbb\xbfTitle\r\n\r\n"Second";Value\r\n# note\r\n2026/01/02T03:04+01:00;"1,5"\r\n'
}

seed_kubeconfig() {
  local file
  for file in "$ROOT"/tests/cases/kubeconfigs/*; do
    sed -E 's,@SERVER@,https://a.test,; s,@[A-Z_]+@,YQ==,' "$file" >"seed-${file##*/}"
  done
}

seed_yaml_edit() {
  seeds 'a: &a\n  resources: {}  # kubectl-autoscale: shop/deployment/web/app\n  # limits:\nb:\n- <<: *a\n  c: "1"\n---\nd:\n' \
    '\xef\xbb\xbfv: |\r\n  r:  # kubectl-autoscale: a/sts/b/c\r\n    requests: {cpu: 1}\r\nw: >-\r\n  x' \
    '{\n\t"a": [{"requests": {"cpu": 1}}, null],\n\t"b": {}\n}' 'a: {{ x }}\n? b\n: !!str ~\n'
}

seed_tls13() {
  seed_certificate
  python3 - <<'END'
def vector(width, content): return len(content).to_bytes(width, "big") + content
def message(kind, body): return bytes([kind]) + vector(3, body)
def extension(kind, content): return kind.to_bytes(2, "big") + vector(2, content)
hello = message(2, b"\3\3" + bytes(32) + vector(1, bytes(32)) + b"\x13\1\0"
                + vector(2, extension(43, b"\3\4") + extension(51, b"\0\x1d" + vector(2, b"\x09" + bytes(31)))))
seeds = [b"\0" + hello, b"\x16\3\3" + vector(2, hello) + b"\x14\3\3\0\1\1\x17\3\3" + vector(2, bytes(40)),
         b"\6" + message(4, bytes(8) + vector(1, b"n") + vector(2, b"t") + vector(2, b"")) + message(24, b"\1")]
for name, signature in (("ec", b"\4\3" + vector(2, b"\x30\6\2\1\1\2\1\1")), ("rs", b"\x08\4" + vector(2, bytes([1]) * 128))):
    chain = vector(3, vector(3, open("seed-" + name, "rb").read()) + vector(2, b""))
    seeds.append(b"\1" + message(8, vector(2, extension(0, b""))) + message(13, b"\0" + vector(2, extension(13, vector(2, b"\4\3"))))
                 + message(11, b"\0" + chain) + message(15, signature) + message(20, bytes(32)))
for number, seed in enumerate(seeds):
    open(f"seed-{number}", "wb").write(seed)
END
}
