# For the tests of manifests, overlays and charts in git.

# enter_repository: makes an empty repository the present folder. $USAGE lies outside it.
enter_repository() {
  export USAGE=$BATS_TEST_TMPDIR/usage.csv GIT_CONFIG_GLOBAL=/dev/null HELM_CACHE_HOME=$BATS_TEST_TMPDIR/helm
  export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
  git init -q -b main "$BATS_TEST_TMPDIR/repository" && cd "$BATS_TEST_TMPDIR/repository" || return
}

commit_all() { git add -A && git commit -q --allow-empty -m change; }

# put PATH: writes standard input there.
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

# changed_lines: what was removed and added since the last commit, with no context.
changed_lines() { git diff -U0 | grep -E '^[-+]' | grep -vE '^(\+\+\+|---) ' || true; }
changed_files() { git status --porcelain | cut -c4- | xargs; }

# advise ARG...: recommend, from $USAGE, by the strategy whose figures never change.
advise() { ka recommend -f "$USAGE" -n "$NS" --strategy vpa "$@"; }

# deployment_yaml NAME [RESOURCES]: its one container, app, has these resources on line 13.
deployment_yaml() {
  cat <<END
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $1
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      containers:
        - name: app
          image: images.example/$1:1
          resources: ${2:-"{requests: {cpu: 900m, memory: 2Gi}}"}
END
}

# add_example_repository: what the documentation's commands work on, in the present folder. It needs lib/recommend.
add_example_repository() {
  export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
  usage_rows web app 200m 300Mi | USAGE=usage.csv write_usage
  deployment_yaml web | put k8s/web.yaml
  deployment_yaml web | put base/web.yaml
  echo 'resources: [web.yaml]' >base/kustomization.yaml
  echo 'resources: [../../base]' | put overlays/prod/kustomization.yaml
  printf '%s\n' 'apiVersion: v2' 'name: web' 'version: 1.0.0' | put charts/web/Chart.yaml
  deployment_yaml web '{{ toJson .Values.resources }}' | put charts/web/templates/web.yaml
  echo 'resources: {}' >prod.yaml
  git init -q -b main . && commit_all
  git init -q --bare .git/origin && git remote add origin .git/origin
}
