# Checks that includes point one way: a package may include itself and the layers below its own.
BEGIN {
  layers = split("base json,net settings kube,prometheus vertical,horizontal,nodes cli,controller cmd", names, " ")
  for (i = 1; i <= layers; i++)
    for (j = split(names[i], packages, ","); j > 0; j--) layer[packages[j]] = i
  # Within a layer, only these.
  allowed["prometheus kube"] = allowed["net json"] = allowed["cli controller"] = 1
}

function complain(message) {
  print FILENAME ":" FNR ": " message
  failed = 1
}

FILENAME ~ /^(pkg|cmd)\// && /^ *# *include/ {
  split(FILENAME, path, "/")
  from = path[1] == "cmd" ? "cmd" : path[2]
  if (/jsmn\.h/ && from != "json") complain("only pkg/json may see jsmn")
  if (!match($0, /"[^"\/]+\//)) next
  to = substr($0, RSTART + 1, RLENGTH - 2)
  if (!(from in layer) || !(to in layer)) complain("tests/tools/includes.awk has no layer for " from " or " to)
  else if (from != to && layer[to] >= layer[from] && !((from " " to) in allowed)) complain(from " must not include " to)
}

END { exit failed }
