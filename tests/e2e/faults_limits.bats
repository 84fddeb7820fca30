# Input past a stated limit is refused, within a cap on memory and on processor time.
# needs: prlimit:util-linux
# shellcheck disable=SC2154 # bats' `run` sets stderr
load lib/all

SERVER=http://127.0.0.1:7000

setup_file() {
  make_credentials
  standin_up endless endless
}
setup() { cd "$BATS_TEST_TMPDIR" || return; }

# The sanitizers map far more than they use. Processor time does not depend on how busy the machine is.
capped() {
  local caps=(--cpu=2 --as=$((128 << 20)))
  [[ $VARIANT == static ]] || caps=(--cpu=30)
  timeout 60 prlimit "${caps[@]}" "$BINARY" "$@"
}

# refuses PART ARGUMENT...: it fails by itself, with a message that has this part.
refuses() {
  run -1 --separate-stderr capped "${@:2}"
  assert_contains "$stderr" "$1"
}

repeat() { yes "$1" | tr -d '\n'; }

@test "an HTTP head, chunk size or trailer without end" {
  for answer in status-line header headers interim chunk-size trailers; do
    refuses '64 KiB' scale deploy/web --replicas 1 --server "$SERVER/$answer"
  done
}

@test "a body, an error or nesting without end, from the API server" {
  refuses 'limit of 32 MiB' scale deploy/web --replicas 1 --server "$SERVER/string"
  refuses 'limit of 32 MiB' recommend deploy/web --server "$SERVER/string"
  refuses 'limit of 32 MiB' run --once --server "$SERVER/string"
  refuses 'limit of 32 MiB' scale deploy -l app --replicas 1 --server "$SERVER/string"
  refuses '128 deep' scale deploy -l app --replicas 1 --server "$SERVER/nesting"
  refuses 500 status --server "$SERVER/error"
}

@test "a kubeconfig without end, nested deeply, or made of aliases" {
  refuses '16384 KiB' status --kubeconfig <(yes '# padding')
  repeat '[' | head -c 1000000 >nested
  refuses 64 status --kubeconfig nested
  {
    echo 'a0: &a0 {x: x}'
    for i in {1..30}; do echo "a$i: &a$i [*a$((i - 1)), *a$((i - 1)), *a$((i - 1))]"; done
  } >aliases
  refuses '500,000 values' status --kubeconfig aliases
}

@test "a line without end in a CSV file, a settings file or a list of workloads" {
  refuses '64 KiB' recommend -f <(repeat a)
  refuses '64 KiB' recommend -f <(echo time,workload,cpu,memory && echo -n '1,"' && yes a)
  refuses '64 KiB' scale --simulate --target 1 -f <(echo second,value && repeat 1)
  refuses '1024 KiB' reconfigure -f <(repeat a)
  refuses limit scale - --replicas 1 < <(repeat a)
}

@test "a credential plugin or a token file without end" {
  write_user() { sed "s|token: .*|$1|; s|$API_SERVER|https://127.0.0.1:7000|" "$LAB/kubeconfig" >config; }
  write_user 'exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: "yes"}'
  refuses '1 MiB' status --kubeconfig config
  write_user 'tokenFile: /dev/zero'
  refuses '64 KiB' status --kubeconfig config
}
