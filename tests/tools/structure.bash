# The checks of how the code hangs together. Each looks at pkg and cmd in the current folder, and prints what is wrong.
# C_FLAGS holds the compiler's flags.

own_sources() { find pkg cmd -name "$1" | sort; }
linux_sources() { own_sources "$1" | grep -vE '^pkg/os/(darwin|posix_)'; }

includes_point_down() { own_sources '*.[ch]' | xargs awk -f "$ROOT/tests/tools/includes.awk"; }

# refuse_cycles WHAT: reads pairs of names.
refuse_cycles() {
  local loops
  loops=$(sort -u | LC_ALL=C tsort 2>&1 >/dev/null) && return
  awk -v what="$1" '/contains a loop/ { printf "%s%s:", (NR > 1 ? "\n" : ""), what; next }
    { printf " %s", $2 } END { print "" }' <<<"$loops"
  return 1
}

folders_have_no_cycle() {
  own_sources '*.[ch]' | xargs awk -v edges=1 -f "$ROOT/tests/tools/includes.awk" |
    refuse_cycles "these folders include one another"
}

model_is_pure() {
  local rules
  rules=$(find pkg/model -name '*.[ch]' -exec gcc "${C_FLAGS[@]}" -M {} +) || return
  awk -v RS='[ \n\\\\]+' '/:$/ { getline file; told = 0 }
    /^pkg\/(net|json|os)\/|^pkg\/base\/(clock|task)\.h|\/sys\/socket\.h/ && !told++ {
      print file " must be pure, but reaches " $0 "; gcc -H -M -Ipkg " file " shows the way"; failed = 1 }
    END { exit failed }' <<<"$rules"
}

headers_compile_together() {
  own_sources '*.h' | sed 's/.*/#include "&"/' | gcc "${C_FLAGS[@]}" -Werror -fsyntax-only -x c -
}

tags_are_unique() {
  linux_sources '*.[ch]' | xargs grep -oHE '\b(struct|union|enum) \w+ \{' |
    awk -F '[: ]' '$3 in home { print $2 " " $3 " is defined in " home[$3] " and in " $1; failed = 1 }
      { home[$3] = $1 } END { exit failed }'
}

# files_call_one_way FOLDER: the folder has an object file for each source file that Linux uses.
files_call_one_way() {
  local symbols
  symbols=$(linux_sources '*.c' | sed 's/c$/o/' | (cd "$1" && xargs nm -APg)) || return
  awk '{ sub(/o:$/, "c", $1) } $3 == "U" { uses[$1 " " $2] } $3 != "U" { home[$2] = $1 }
    END { for (use in uses) if (split(use, part, " ") && part[2] in home) print part[1], home[part[2]] }' <<<"$symbols" |
    refuse_cycles "these files call one another"
}
