# What the link named kubectl adds to other kubectl calls. The real one's start-up varies by more than that, so a
# program that does nothing, padded to its size, stands in.
mkdir "$LAB/real"
cp /bin/true "$LAB/real/kubectl" && truncate -s 60M "$LAB/real/kubectl"
PATH=$LAB/real:$PATH
eval "$(ka shell-init)"
race 5 200 "$(command -v kubectl) get pods" "$LAB/real/kubectl get pods"
figure "Link named kubectl: time added to other calls" "($(raced 0 wall) - $(raced 1 wall)) * 1000" ms at-most 2
figure "Binary: size" "$(wc -c <"$BINARY") / 1024" KiB at-most 1536
