#!/bin/bash
# PID 1 of a kind node: runs containerd, and the kubelet once kubeadm has configured it.
# shellcheck source-path=SCRIPTDIR/../rig
set -euo pipefail
cd /rig
source ./host.sh
source ./cgroups.sh
source ./runtime.sh

# A node's pod range follows from its address, so routes to all others can be set before they exist.
configure_network() {
  local address own other
  address=$(hostname -i)
  own=${address##*.}
  configure_cni "10.244.$own.0/24"
  echo 1 >/proc/sys/net/ipv4/ip_forward
  for ((other = 2; other < 255; other++)); do
    ((other == own)) || echo "route add 10.244.$other.0/24 via ${address%.*}.$other"
  done | ip -batch -
}

# kubeadm writes the manifest for a newer etcd than conda-forge has. The data is in memory anyway.
adapt_etcd() {
  sed -i -E '/--(feature-gates|(experimental-)?watch-progress-notify-interval)=/d
    s,path: /(livez|readyz),path: /health,' /etc/kubernetes/manifests/etcd.yaml
}

await_file() {
  until [[ -e $1 ]]; do sleep 0.2; done
}

run_kubelet() {
  await_file /run/containerd/containerd.sock
  import_images /images/all/*
  await_file /var/lib/kubelet/config.yaml
  await_file /var/lib/kubelet/kubeadm-flags.env
  if [[ -e /etc/kubernetes/manifests/etcd.yaml ]]; then
    import_images /images/control-plane/*
    adapt_etcd
  fi
  # shellcheck source=/dev/null
  source /var/lib/kubelet/kubeadm-flags.env
  # Without systemd, the cgroup driver is cgroupfs. The last flags leave the machine alone, and
  # spare it the collecting of statistics that nobody reads.
  # shellcheck disable=SC2086 # a list of flags
  kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
    --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS \
    --cgroup-driver=cgroupfs --protect-kernel-defaults --oom-score-adj=0 --housekeeping-interval=1m
}

trap exit TERM
mount --make-rshared /
remount_cgroups
while read -r parent; do make_cgroup "$parent/kubelet"; done < <(cgroup_parents)
fake_sysctls
configure_network

containerd --config containerd.toml &>/var/log/containerd.log &
run_kubelet &>/var/log/kubelet.log &
echo "Reached target Multi-User System." # the line of systemd's that kind waits for
wait
