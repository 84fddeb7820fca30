# fish completion for kubectl-autoscale. The binary gives the candidates, and last a directive, which is 0 for files.

function __kubectl_autoscale_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l answer ($program __complete $words[2..] "$typed" 2>/dev/null)
    set -l flag (string match -r -- '^-[^=]*=' "$typed")
    if test "$answer[-1]" = :0
        set answer (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$typed"))
    else
        set -e answer[-1]
    end
    string join \n -- "$flag"$answer
end

for name in kubectl-autoscale kubectl-autoscaler
    complete -c $name -f -a '(__kubectl_autoscale_complete)'
end
