#!/usr/bin/env bash
# PID 1 of a node: containerd and a kubelet.
# usage: node.sh NAME INDEX
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
source ./host.sh
source ./common.sh
source ./network.sh
source ./cgroups.sh

name=$1 index=$2

# The kubelet insists on these machine-wide settings. Show it files that already hold them.
fake_sysctls() {
  local setting file
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount -n --bind "$file" "/proc/sys/${setting%=*}"
  done
}

configure_cni() {
  ln -s "$(cni_folder)" /run/cni-bin
  install -D -m 644 /dev/stdin /run/cni-conf/rig.conflist <<EOT
{"cniVersion": "0.4.0", "name": "rig", "plugins": [
  {"type": "ptp",
   "ipam": {"type": "host-local", "subnet": "$(pod_range "$index")", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
EOT
}

configure_kubelet() {
  cp "$state/ca.crt" /run
  cat kubelet.yaml - >/run/kubelet.yaml <<EOT
tlsCertFile: $state/$name.crt
tlsPrivateKeyFile: $state/$name.key
EOT
  if [[ -n ${RIG_TIGHT:-} ]]; then
    echo 'nodeLeaseDurationSeconds: 4' >>/run/kubelet.yaml # renewed every second
    echo 'maxPods: 14' >>/run/kubelet.yaml
  else # cheaper, but such a kubelet does not survive a resize
    echo 'cgroupsPerQOS: false' >>/run/kubelet.yaml
  fi
  if [[ $name == control-plane ]]; then
    echo 'registerWithTaints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]' >>/run/kubelet.yaml
  fi
}

echo "$name" >/proc/sys/kernel/hostname
for dir in /run /var/lib /var/log; do
  mount -n -t tmpfs -o mode=755 --make-rshared "$name" "$dir"
done
remount_cgroups
fake_sysctls
configure_cni
configure_kubelet

start "$name-containerd" containerd --config containerd.toml
await containerd "$name-containerd" test -S /run/containerd/containerd.sock
for image in "$state"/images/*.tar; do
  ctr --namespace k8s.io images import --snapshotter native "$image"
done

# A kubelet that starts first backs off for seconds.
await "the API server" kube-apiserver test -e "$state/api-ready"
# Not exec: this shell has to reap the shims. Nobody reads container statistics, so collect them rarely.
"$RIG_BIN/kubelet" --config=/run/kubelet.yaml --kubeconfig="$state/$name.kubeconfig" \
  --node-ip="$(node_address "$index")" --housekeeping-interval=1m
