#!/usr/bin/env bash
# Sets podman up with the node image, keeping all its state in memory.
# usage: RIG_DIR=WORKSPACE up.sh IMAGE_ARCHIVE
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
cd "$(dirname "$0")"
source ../rig/host.sh
source ../rig/common.sh

# shield FOLDER: what is written there from now on goes to memory, and ends with the rig.
shield() {
  local layers
  layers=$(mktemp -d -p "$state")
  mkdir "$layers"/{upper,work}
  mount -n -t overlay -o "lowerdir=$1,upperdir=$layers/upper,workdir=$layers/work" rig "$1"
}

for dir in "$state" /run /dev/shm; do
  mount -n -t tmpfs -o mode=700 rig "$dir"
done
shield /var/lib
# kind mounts this folder into each node, and podman refuses one that is missing.
if [[ ! -d /lib/modules ]]; then
  shield "$(readlink -f /lib)"
  mkdir /lib/modules
fi
ip link set lo up

cat >"$state/storage.conf" <<EOT
[storage]
driver = "overlay"
graphroot = "$state/containers"
runroot = "/run/containers"
EOT
cat >"$state/containers.conf" <<EOT
[containers]
log_driver = "k8s-file"
# Higher limits than our own take a capability that root may lack in a sandbox.
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$(ulimit -Hu | sed 's/unlimited/-1/; s/.*/&:&/')"]
pids_limit = 0

[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
image_copy_tmp_dir = "storage"

[network]
network_backend = "netavark"
network_config_dir = "$state/networks"
EOT
export CONTAINERS_CONF=$state/containers.conf CONTAINERS_STORAGE_CONF=$state/storage.conf

# kind would make its network with IPv6. The nodes' routes count on this range.
podman network create --subnet 10.89.0.0/24 kind >/dev/null
image=$(podman load --quiet --input "$1")

echo "K8S_SCHED_KIND_IMAGE=${image##* }"
echo "KIND_EXPERIMENTAL_PROVIDER=podman"
echo "CONTAINERS_CONF=$CONTAINERS_CONF"
echo "CONTAINERS_STORAGE_CONF=$CONTAINERS_STORAGE_CONF"
echo "PATH=$PATH"
