#!/usr/bin/env bash
# Prints the path of a node image for kind, which it makes if the cache lacks it. The image holds
# the programs of this machine's Debian packages, and Kubernetes from the given folder.
# usage: image.sh BINARIES KUBECTL
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
umask 022
cd "$(dirname "$0")"
source ../rig/host.sh
source ../rig/images.sh

binaries=$1 kubectl=$2
version=$("$binaries/kubeadm" version --output short)
mapfile -t programs < <(type -P bash cp install tar mount umount findmnt ip containerd containerd-shim-runc-v2 ctr runc)

# The name under which kubeadm looks for that image.
image_name() {
  "$binaries/kubeadm" config images list --kubernetes-version "$version" | grep "/$1:"
}

add_iptables() {
  local multi name
  multi=$(command -v xtables-legacy-multi)
  copy_files "$1" "$multi" /usr/lib/*/xtables/*.so
  mkdir -p "$1/bin"
  for name in ip{,6}tables{,-save,-restore}; do ln -s "$multi" "$1/bin/$name"; done
}

build_component() {
  local root=$state/images/$1/root
  install -D "$binaries/$1" "$root/usr/local/bin/$1"
  # conda-forge's programs are linked statically, and still name the loader.
  copy_files "$root" /lib*/ld-linux*
  [[ $1 != kube-proxy ]] || add_iptables "$root"
  pack "$1" "$(image_name "$1")" '{"Env": ["PATH=/usr/local/bin:/bin"]}'
}

# Nothing here looks a name up, and neither source has a CoreDNS that reads kubeadm's configuration.
# This one only answers its probes.
build_dns() {
  local root=$state/images/coredns/root
  link_applets "$root"
  mkdir "$root/probes"
  touch "$root"/probes/{health,ready}
  install /dev/stdin "$root/coredns" <<'EOT'
#!/bin/sh
httpd -p 8080 -h /probes
exec httpd -f -p 8181 -h /probes
EOT
  pack coredns "$(image_name coredns)" '{"Env": ["PATH=/bin"], "Entrypoint": ["/coredns"]}'
}

build_node() {
  local root=$state/images/node/root program
  mkdir -p "$root"/{bin,etc,kind/manifests,rig,images/{all,control-plane},var/{lib,log}}
  mv "$state"/images/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}.tar "$root/images/control-plane"
  mv "$state"/images/*.tar "$root/images/all"
  copy_files "$root" "${programs[@]}" "$(cni_folder)"/{ptp,portmap,host-local,loopback}
  for program in "${programs[@]}"; do
    [[ -e $root/bin/${program##*/} ]] || ln -s "$program" "$root/bin/"
  done
  ln -s bash "$root/bin/sh"
  add_iptables "$root"
  install "$binaries"/{kubeadm,kubelet} "$kubectl" "$root/bin"
  copy_libraries "$root" "$binaries/kubelet"
  install journalctl.sh "$root/bin/journalctl"
  install /dev/stdin "$root/bin/crictl" <<<$'#!/bin/sh\nexec ctr --namespace k8s.io images list'
  link_applets "$root"
  install entrypoint.sh ../rig/{cgroups.sh,host.sh,runtime.sh,containerd.toml} "$root/rig"
  cp -L /etc/os-release "$root/etc"
  echo root:x:0:0::/root:/bin/sh >"$root/etc/passwd"
  echo -n "$version" >"$root/kind/version"
  # kind applies this in order to install a network. The entrypoint has done that, with routes.
  echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "static-routes", "namespace": "kube-system"}}' \
    >"$root/kind/manifests/default-cni.yaml"
  pack node "localhost/k8s-sched/node:$version" '{"Env": ["PATH=/bin"], "Entrypoint": ["/rig/entrypoint.sh"]}'
}

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pytest-k8s-sched/kind-rig-image
read -r key _ < <({
  cat ./* ../rig/*
  stat -Lc '%n %s %Y' "${programs[@]}" "$binaries"/* "$kubectl"
} | sha256sum)
archive=$cache/$version-${key::16}.tar

mkdir -p "$cache"
exec {lock}<"$cache"
flock "$lock"
if [[ ! -e $archive ]]; then
  echo "rig: making a node image with Kubernetes $version, once" >&2
  state=$cache/work
  rm -rf "$state" "$cache/$version"-*.tar
  build_images
  for component in etcd kube-{apiserver,controller-manager,scheduler,proxy}; do build_component "$component"; done
  build_dns
  build_node
  mv "$state/images/node.tar" "$archive"
  rm -r "$state"
fi
echo "$archive"
