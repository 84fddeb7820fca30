# Turns a page of documentation into a script of its commands. docs/testing.md has the convention.
/^<!-- not run/ { skip = 1 }
/^<!-- exits [0-9]+ -->$/ { allowed = $3 }
/^<!-- before: .* -->$/ { print substr($0, 14, length($0) - 17) }

/^```/ && !inside {
  inside = 1
  kind = skip ? "" : substr($0, 4)
  next
}

/^```/ {
  inside = skip = allowed = 0
  kind = ""
}

kind == "sh" || (kind == "console" && (continued || sub(/^\$ /, ""))) {
  if (!continued && !heredoc) print "where=" FILENAME ":" FNR " allowed=" allowed + 0
  print
  if ($0 == heredoc) heredoc = ""
  else if (match($0, /<<'?[A-Z]+/)) {
    heredoc = substr($0, RSTART, RLENGTH)
    gsub(/[<']/, "", heredoc)
  }
  continued = heredoc != "" || /(\\|\||&&)$/
}
