# shellcheck shell=bash
# Where the machine keeps the programs that the rig needs.

PATH=$PATH:/usr/sbin:/sbin

cni_folder() {
  local dir
  for dir in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    if [[ -x $dir/ptp && -x $dir/portmap && -x $dir/host-local && -x $dir/loopback ]]; then
      echo "$dir"
      return
    fi
  done
  return 1
}
