# `recommend --manifests` on 5,000 files in 250 folders, with no cluster. Each folder has 5 Deployments, each with a
# Service, a ConfigMap and an Ingress; a second tree has 5,000 Deployments. Every Deployment needs a change, and has a
# day of usage in a file, at a row an hour. The files are in the page cache.
export KUBECONFIG=/dev/null
trap 'rm -r "$LAB"/{mixed,workloads,copy}' EXIT
mkdir -p "$LAB"/{mixed,workloads}/team-{0..249} "$LAB/copy"
awk -v lab="$LAB" -v now="$EPOCHSECONDS" '
  function put(tree, i, kind, version, body, path) {
    path = sprintf("%s/%s/team-%d/app-%d-%s.yaml", lab, tree, i % 250, i, kind)
    gsub(/NAME/, "app-" i, body)
    printf "apiVersion: %s\nkind: %s\nmetadata:\n  name: app-%d\n  labels:\n    app: app-%d\n%s", version, kind, i, i, body >path
    close(path)
  }
  function add_workload(tree, i, hour) {
    put(tree, i, "Deployment", "apps/v1", "spec:\n  replicas: 2\n  selector:\n    matchLabels:\n      app: NAME\n" \
      "  template:\n    metadata:\n      labels:\n        app: NAME\n    spec:\n      containers:\n        - name: app\n" \
      "          image: images.example/NAME:1\n          ports:\n            - containerPort: 8080\n" \
      "          resources:\n            requests:\n              cpu: 900m  # a guess\n              memory: 2Gi\n")
    for (hour = 0; hour <= 25; hour++) printf "%d,app-%d,app,200m,300Mi\n", now - hour * 3600, i >(lab "/" tree ".csv")
  }
  BEGIN {
    print "time,workload,container,cpu,memory" >(lab "/mixed.csv")
    print "time,workload,container,cpu,memory" >(lab "/workloads.csv")
    for (i = 0; i < 5000; i++) add_workload("workloads", i)
    for (i = 0; i < 1250; i++) {
      add_workload("mixed", i)
      put("mixed", i, "Service", "v1", "spec:\n  selector:\n    app: NAME\n  ports:\n    - port: 80\n")
      put("mixed", i, "ConfigMap", "v1", "data:\n  level: info\n")
      put("mixed", i, "Ingress", "networking.k8s.io/v1", "spec:\n  rules:\n    - host: NAME.example.com\n")
    }
  }'
for tree in mixed workloads; do
  command="$BINARY recommend --force -f $LAB/$tree.csv --manifests"
  files=$($command "$LAB/$tree" -o diff 2>/dev/null | grep -c '^diff')
  ((files == 1250 || files == 5000)) || fail "the diff has $files files"
  PREPARE="cp -rT $LAB/$tree $LAB/copy/$tree" race 3 1 "$command $LAB/copy/$tree -o diff" "$command $LAB/copy/$tree --write"
  figure "--manifests -o diff, 5,000 files of which $files change" "$(raced 0 wall)" s at-most 1
  figure "--manifests -o diff, the same, CPU time" "$(raced 0 cpu)" s
  figure "--manifests --write, 5,000 files of which $files change" "$(raced 1 wall)" s at-most 1
  figure "--manifests --write, the same, CPU time" "$(raced 1 cpu)" s
done
