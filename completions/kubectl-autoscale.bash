# bash completion for kubectl-autoscale. The binary gives the candidates, and last a directive: 2 no space, 4 no files.

_kubectl_autoscale() {
  local line=${COMP_LINE:0:COMP_POINT} words=() answer=() word directive kept
  # COMP_WORDS is split at = and : too, which breaks flags and context names.
  # shellcheck disable=SC2162 # backslashes are to be read as the shell reads them
  IFS=$' \t\n' read -a words <<<"${line}x"
  words[-1]=${words[-1]%x}
  words=("${words[@]//[\"\']/}")
  mapfile -t answer < <("${words[0]/#\~/$HOME}" __completeNoDesc "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  ((${#answer[@]})) || return 0
  directive=${answer[-1]#:}
  unset 'answer[-1]'
  ((directive & 4)) || compopt -o default
  ((!(directive & 2))) || compopt -o nospace

  # Readline replaces only $2, the part of the word after its last = or :.
  word=${words[-1]}
  [[ $word != -*=* ]] || word=${word#*=}
  kept=${word%"${2//\\/}"}
  for word in "${answer[@]}"; do
    printf -v word %q "${word#"$kept"}"
    COMPREPLY+=("$word")
  done
}

complete -F _kubectl_autoscale kubectl-autoscale kubectl-autoscaler
