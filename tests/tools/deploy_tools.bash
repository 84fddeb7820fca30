# Helm and kustomize, which the tests of files in git run. Debian has neither.

DEPLOY_TOOLS=$CACHE/deploy-tools

# need_deploy_tools: puts both on PATH. Where it cannot, it says so, and the tests that need them fail.
need_deploy_tools() {
  export PATH=$PATH:$DEPLOY_TOOLS/bin
  if have helm && have kustomize; then return; fi
  if ! have micromamba; then
    say "missing helm or kustomize: put both on PATH, or install micromamba, which gets them from conda-forge"
    return
  fi
  (
    exec 9>"$CACHE/deploy-tools.lock" && flock 9
    [[ ! -x $DEPLOY_TOOLS/bin/helm ]] || exit 0
    say "Installing Helm and kustomize from conda-forge into $DEPLOY_TOOLS"
    micromamba create -y -q -p "$DEPLOY_TOOLS" --override-channels -c conda-forge kubernetes-helm kustomize >&2
  ) || die "cannot install kubernetes-helm and kustomize from conda-forge"
}
