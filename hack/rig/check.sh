#!/usr/bin/env bash
# Exits 0 if the rig can run here, else 77 with one line naming what is missing.
# usage: check.sh [PROGRAM:PACKAGE...], which names further programs and their Debian packages.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=host.sh
source "$(dirname "$0")/host.sh"

missing() {
  echo "rig: missing $1" >&2
  exit 77
}

[[ $OSTYPE == linux* ]] || missing Linux
((EUID == 0)) || missing "root privileges"

# program:Debian package
for need in containerd:containerd ctr:containerd containerd-shim-runc-v2:containerd runc:runc \
  ip:iproute2 iptables:iptables busybox:busybox-static nc.traditional:netcat-traditional \
  curl:curl openssl:openssl ps:procps pgrep:procps tar:tar ldd:libc-bin mount:mount \
  {unshare,nsenter,setpriv,setsid,flock,findmnt}:util-linux "$@"; do
  command -v "${need%:*}" >/dev/null || missing "${need%:*} (Debian package ${need#*:})"
done
if ldd "$(command -v busybox)" &>/dev/null; then
  missing "a static busybox (Debian package busybox-static)"
fi
cni_folder >/dev/null || missing "the CNI plugins (Debian package containernetworking-plugins)"
env --default-signal=INT true 2>/dev/null || missing "env from GNU coreutils 8.31 or later"

if [[ -n ${K8S_BIN:-} ]]; then
  for program in etcd kube-apiserver kube-scheduler kube-controller-manager kubelet; do
    [[ -x $K8S_BIN/$program ]] || missing "$program in $K8S_BIN"
  done
else
  command -v k8s-sched >/dev/null || missing "k8s-sched on PATH, or K8S_BIN"
fi

namespaces=(unshare --net --mount --pid --uts --ipc --cgroup --fork --mount-proc)
"${namespaces[@]}" true 2>/dev/null || missing "permission to create namespaces"
"${namespaces[@]}" sh -c 'ip link add type bridge && ip link add type veth' 2>/dev/null ||
  missing "kernel support for bridge and veth interfaces"
[[ -w /sys/fs/cgroup ]] || [[ -w /sys/fs/cgroup/memory ]] || missing "a writable /sys/fs/cgroup"
[[ -r /dev/kmsg ]] || missing "/dev/kmsg, which the kubelet reads"
