# Lint's checks of structure pass a small sound tree, and each fails on the fault that it is there for.

load lib/all

put() { # FILE LINE...
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "${@:2}" >>"$1"
}

setup() {
  source "$ROOT/tests/tools/structure.bash"
  # shellcheck disable=SC2034 # the checks read it
  C_FLAGS=(-Ipkg)
  cd "$BATS_TEST_TMPDIR" || return
  put pkg/base/text.h '#pragma once' 'struct text { int len; };' 'enum { LONGEST };'
  put pkg/base/clock.h '#pragma once'
  put pkg/objects/pod.h '#pragma once' '#include "base/text.h"'
  put pkg/model/sizing/size.h '#include "objects/pod.h"'
  put pkg/nodes/capi/groups.h '#include "nodes/provider.h"'
  put pkg/nodes/provider.h '#include "model/sizing/size.h"'
  put pkg/base/text.c 'int text(void) { return 1; }'
  put pkg/base/line.c 'int text(void); int line(void) { return text(); }'
  put cmd/tool/main.c '#include "nodes/capi/groups.h"' 'int line(void); int main(void) { return line(); }'
}

# refuses CHECK MESSAGE FILE LINE: the check passes until the line is added to the file.
refuses() {
  run -0 "$1"
  put "$3" "$4"
  run ! "$1"
  assert_contains "$output" "$2"
  sed -i '$d' "$3"
}

@test "an include may not point up, sideways between engines, or at one system's headers" {
  refuses includes_point_down "objects must not include model/" pkg/objects/pod.h '#include "model/sizing/size.h"'
  refuses includes_point_down "must not include nodes/" pkg/vertical/resize/a.h '#include "nodes/provider.h"'
  refuses includes_point_down "kube/config must not" pkg/kube/config/a.h '#include "kube/client.h"'
  refuses includes_point_down "cli must not" pkg/cli/a.h '#include "cli/run/a.h"'
  refuses includes_point_down "no layer for" pkg/new/a.h '#include "base/text.h"'
  refuses includes_point_down "by its path" pkg/base/text.h '#include "../nodes/provider.h"'
  refuses includes_point_down "only pkg/os" pkg/base/text.h '#include <sys/epoll.h>'
}

@test "folders may not include one another, at any depth" {
  refuses folders_have_no_cycle nodes/capi pkg/nodes/engine.h '#include "nodes/capi/groups.h"'
  put pkg/model/a/x/one.h '#include "model/b/two.h"'
  put pkg/model/b/two.h '#include "model/c/three.h"'
  refuses folders_have_no_cycle model/c pkg/model/c/three.h '#include "model/a/y/four.h"'
}

@test "no file under model reaches the clock or the network, even by way of another header" {
  refuses model_is_pure "size.h must be pure" pkg/objects/pod.h '#include "base/clock.h"'
  refuses model_is_pure "new.c must be pure" pkg/model/fresh/new.c '#include <netinet/in.h>'
}

@test "no name is defined twice" {
  refuses headers_compile_together LONGEST pkg/net/url.h 'enum { LONGEST };'
  put pkg/base/line.c 'struct item { int a; };'
  refuses tags_are_unique "struct item is defined" cmd/tool/main.c 'struct item { int b; };'
}

@test "files may not call one another in a circle" {
  compile_and_check() {
    for file in $(own_sources '*.c'); do gcc -Ipkg -c -o "${file%c}o" "$file"; done
    files_call_one_way .
  }
  refuses compile_and_check pkg/base/line.c pkg/base/text.c 'int main(void); int again(void) { return main(); }'
}
