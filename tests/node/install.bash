# What the guest is made of, kept in the user's cache: Debian's kernel, container runtime and BusyBox, and a kubelet.

export GUEST_FILES=$CACHE/guest-$KUBERNETES_VERSION
GUEST_MODULES='virtio|virtio_ring|virtio_pci.*|virtio_net|net_failover|failover|overlay'

install_guest() (
  exec 9>"$CACHE/guest.lock" && flock 9
  [[ ! -d $GUEST_FILES ]] || exit 0
  scratch=$(mktemp -d "$CACHE/scratch.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  tree=$scratch/root
  say "Unpacking Debian's kernel, containerd, runc and BusyBox into $GUEST_FILES"
  unpack_debian "$scratch" linux-image-cloud-amd64
  kernel=$(dpkg-deb --field "$scratch"/linux-image-cloud-amd64_*.deb Depends)
  unpack_debian "$scratch" "${kernel%% *}" containerd runc libc6 libseccomp2 busybox-static
  for folder in bin lib lib64; do [[ -e $tree/$folder ]] || ln -s "usr/$folder" "$tree/$folder"; done
  find "$tree/lib/modules" -regextype egrep -name '*.ko*' ! -regex ".*/($GUEST_MODULES)\.ko.*" -delete
  mv "$tree"/boot/vmlinuz-* "$tree/boot/vmlinuz"

  # shellcheck disable=SC2034 # these tell programs.bash what to fetch, and where to put it
  KUBERNETES_PROGRAMS=(kubelet) PROGRAMS=$tree/usr/bin
  kubernetes_from_conda "$scratch" || kubernetes_from_release "$scratch"
  mv "$tree" "$GUEST_FILES"
)

need_guest() {
  if [[ $(debian_architecture) != amd64 ]] || ! have apt-get; then die "the guest can be built only on Debian for amd64"; fi
  need qemu-system-x86_64:qemu-system-x86 mke2fs:e2fsprogs
  install_guest
}
