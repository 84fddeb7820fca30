# `recommend -f` on 10 million rows in time order: 1,000 pods of 200 workloads, a row a minute for a week. The file is
# in the page cache.
rows=10000000
awk -v rows=$rows 'BEGIN {
  print "time,namespace,workload,pod,container,cpu,memory"
  for (i = 0; i < rows; i++) {
    pod = i % 1000
    app = int(pod / 5)
    printf "%d,team-%d,app-%d,app-%d-%d,app,%dm,%dMi\n", 1767225600 + int(i / 1000) * 60, app / 20, app, app, pod,
      20 + app + rand() * 200, 100 + app + rand() * 50
  }
}' >"$LAB/usage.csv"
trap 'rm "$LAB/usage.csv"' EXIT
prints 200 jq '.items | length' <(ka recommend -A -f "$LAB/usage.csv" -o json 2>/dev/null)
race 3 1 "$BINARY recommend -A -f $LAB/usage.csv"
figure "recommend -f, 10 million rows" "$rows / $(raced 0 wall) / 1e6" "million rows/s" at-least 2
