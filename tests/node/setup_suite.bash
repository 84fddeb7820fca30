# One control plane and one guest serve all the files.

setup_suite() {
  source "$(dirname "${BASH_SOURCE[0]}")/lib.bash"
  cluster_up guest kcm scheduler guest_metrics inspector
  install_vpa_crds
}
