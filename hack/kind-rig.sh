#!/usr/bin/env bash
# Runs a command where real kind works, with podman and a node image of our own. See --help.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail

rig_code=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
source "$rig_code/rig/launch.sh"

usage() {
  cat <<'TEXT'
usage: hack/kind-rig.sh [--] COMMAND...
       hack/kind-rig.sh --check

Runs COMMAND where `--sched-cluster kind` works without a registry, and exits with its code.
COMMAND has no outside network. Its containers and clusters, kept ones too, end with it.

  --check      exit 0 if the rig can run here, else 77 with what is missing

Reads  K8S_BIN   folder of the Kubernetes binaries (default: what `k8s-sched install` prints)
Sets   K8S_SCHED_KIND_IMAGE, and PATH and the variables that kind and podman read
TEXT
}

check() {
  "$rig_code/rig/check.sh" podman:podman xtables-legacy-multi:iptables \
    /usr/lib/podman/netavark:netavark /usr/lib/podman/aardvark-dns:aardvark-dns
}

case ${1:-} in
  --check) check; exit ;;
  -h | --help) usage; exit ;;
  --) shift ;;
  -*) set -- ;;
esac
(($#)) || { usage >&2; exit 2; }

# COMMAND runs in the caller's folder, and in the project's environment unless the caller has one.
rig_path=$PATH
source "$rig_code/env.sh"
cd "$OLDPWD"
check
rig_tools=$(conda_programs kind-rig 'kubernetes-kind 0.31.*' 'kubernetes-client 1.34.*')
find_binaries
if env PATH="$rig_path" sh -c 'command -v k8s-sched' >/dev/null; then PATH=$rig_path; fi
PATH=$PATH:$rig_tools
rig_image=$("$rig_code/kind-rig/image.sh" "$rig_bin" "$rig_tools/kubectl")

launch "$rig_code/kind-rig/enter.sh" "$rig_code/rig/init.sh" "$rig_code/kind-rig/up.sh" "$rig_image" -- "$@"
