# Refuses an include that points up the list of layers, or from one engine to another.
# With -v edges=1 it prints which folder includes which instead, for tsort to find a cycle in.
BEGIN {
  # From the top down. A folder that is not listed is in its parent's layer.
  count = split("cmd cli/* cli controller savings vertical,horizontal,nodes wake usage engine model objects " \
    "prometheus kube kube/config settings net json base os", layers, " ")
  for (i = 1; i <= count; i++)
    for (j = split(layers[i], names, ","); j > 0; j--) depth[names[j]] = i
}

function complain(message) {
  if (edges) return
  print FILENAME ":" FNR ": " message
  failed = 1
}

function folder_of(path) {
  sub(/^pkg\//, "", path)
  sub(/\/[^\/]*$/, "", path)
  return path
}

function layer_of(folder, parts) {
  if (split(folder, parts, "/") == 1) return folder
  if ((parts[1] "/" parts[2]) in depth) return parts[1] "/" parts[2]
  return (parts[1] "/*") in depth ? parts[1] "/*" : parts[1]
}

# Two folders are compared where their paths part, so a/x including b and b including a/y is a cycle of a and b.
function print_edge(from, to, a, b, i, shared) {
  split(from, a, "/")
  split(to, b, "/")
  for (i = 1; a[i] == b[i]; i++) shared = shared a[i] "/"
  print shared a[i], shared b[i]
}

/^ *# *include/ {
  from = folder_of(FILENAME)
  if (/jsmn\.h/ && from != "json") complain("only pkg/json may see jsmn")
  if (/<(linux\/.*|sys\/(auxv|epoll|eventfd|inotify|prctl|random|signalfd|timerfd))\.h>/ && from != "os")
    complain("only pkg/os may see the headers of one system")
  if (!match($0, /"[^"]+"/)) next
  path = substr($0, RSTART + 1, RLENGTH - 2)
  if (path ~ /(^|\/)\.\.?\//) complain("name a header by its path under pkg")
  to = path ~ /\// ? folder_of(path) : from
  if (to == from) next
  if (edges) print_edge(from, to)
  upper = layer_of(from)
  lower = layer_of(to)
  if (!(upper in depth) || !(lower in depth)) complain("tests/tools/includes.awk has no layer for " from " or " to)
  else if (upper != lower && depth[lower] <= depth[upper]) complain(from " must not include " path)
}

END { exit failed }
