# shellcheck shell=bash
# What a node of either rig sets up before its kubelet starts.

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

# configure_cni POD_RANGE
configure_cni() {
  ln -s "$(cni_folder)" /run/cni-bin
  install -D -m 644 /dev/stdin /run/cni-conf/rig.conflist <<EOT
{"cniVersion": "0.4.0", "name": "rig", "plugins": [
  {"type": "ptp",
   "ipam": {"type": "host-local", "subnet": "$1", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
EOT
}

# import_images ARCHIVE...
import_images() {
  local archive
  for archive; do
    ctr --namespace k8s.io images import --snapshotter native "$archive"
  done
}
