#!/usr/bin/env bash
# Starts the cluster and returns once it can run pods.
# usage: RIG_DIR=WORKSPACE RIG_BIN=BINARIES up.sh WORKERS TIGHT
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
cd "$(dirname "$0")"
source ./host.sh
source ./common.sh
source ./network.sh
source ./cgroups.sh
source ./credentials.sh
source ./images.sh
source ./control-plane.sh

export RIG_TIGHT=$2
nodes=(control-plane)
for ((i = 0; i < $1; i++)); do nodes+=("worker-$i"); done

node_is_ready() {
  local node
  node=$(api "/api/v1/nodes/$1?pretty=false") &&
    [[ $node == *'"reason":"KubeletReady"'* && $node != *'"key":"node.kubernetes.io/'* ]]
}

# In memory and in this mount namespace, so that no credential outlives the run.
mount -n -t tmpfs -o mode=700 rig "$state"
create_hub
create_cgroups
create_credentials "${nodes[@]}"
start_api_server
build_images
for i in "${!nodes[@]}"; do
  create_node_network "${nodes[i]}" "$i"
  start "${nodes[i]}" nsenter --net="$state/${nodes[i]}.netns" \
    unshare --mount --uts --ipc --pid --fork --mount-proc ./enter-node.sh "${nodes[i]}" "$i"
done

await "the API server" kube-apiserver api /readyz --max-time 2
: >"$state/api-ready"
start_controllers

for node in "${nodes[@]}"; do
  await "node $node" "$node" node_is_ready "$node"
done
# A kubelet may not give itself a role.
api /api/v1/nodes/control-plane --request PATCH --header 'Content-Type: application/merge-patch+json' \
  --data '{"metadata":{"labels":{"node-role.kubernetes.io/control-plane":""}}}' >/dev/null
# Pods are refused without the first, and cannot start without the second.
for object in serviceaccounts/default configmaps/kube-root-ca.crt; do
  await "$object" kube-controller-manager api "/api/v1/namespaces/default/$object"
done
await "the scheduler" kube-scheduler scheduler_is_running

echo "KUBECONFIG=$state/admin.kubeconfig"
echo "RIG_SCHEDULER_LOG=$RIG_DIR/logs/kube-scheduler.log"
echo "PYTEST_ADDOPTS=--sched-cluster=existing --sched-kubeconfig=$state/admin.kubeconfig --sched-disposable"
