#!/usr/bin/env bash
# PID 1 of a node: containerd and a kubelet.
# usage: node.sh NAME INDEX
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
source ./host.sh
source ./common.sh
source ./network.sh
source ./cgroups.sh
source ./runtime.sh

name=$1 index=$2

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
configure_cni "$(pod_range "$index")"
configure_kubelet

start "$name-containerd" containerd --config containerd.toml
await containerd "$name-containerd" test -S /run/containerd/containerd.sock
import_images "$state"/images/*.tar

# A kubelet that starts first backs off for seconds.
await "the API server" kube-apiserver test -e "$state/api-ready"
# Not exec: this shell has to reap the shims. Nobody reads container statistics, so collect them rarely.
"$RIG_BIN/kubelet" --config=/run/kubelet.yaml --kubeconfig="$state/$name.kubeconfig" \
  --node-ip="$(node_address "$index")" --housekeeping-interval=1m
