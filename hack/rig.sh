#!/usr/bin/env bash
# Runs a command against a throwaway cluster of real kubelets. See --help.
set -euo pipefail

rig_code=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/rig
# shellcheck source-path=SCRIPTDIR source=rig/launch.sh
source "$rig_code/launch.sh"

usage() {
  cat <<'TEXT'
usage: hack/rig.sh [--nodes N] [--tight] [--] COMMAND...
       hack/rig.sh --check

Runs COMMAND against a throwaway cluster of real kubelets and exits with its code.
COMMAND can reach the cluster and nothing else on the network.

  --nodes N    number of workers, 1 to 32 (default 3), besides the control-plane node
  --tight      nodes take 14 pods, and a silent one is found after 10 s instead of never
  --check      exit 0 if the rig can run here, else 77 with what is missing

Reads  K8S_BIN   folder of the Kubernetes binaries (default: what `k8s-sched install` prints)
       RIG_LOGS  folder that receives the components' logs at the end
Sets   KUBECONFIG, PYTEST_ADDOPTS, RIG_SCHEDULER_LOG
TEXT
}

refuse() {
  echo "rig: $1 (see --help)" >&2
  exit 2
}

rig_workers=3 rig_tight=
while (($#)); do
  case $1 in
    --check) exec "$rig_code/check.sh" ;;
    -h | --help) usage; exit ;;
    --nodes) rig_workers=${2:-}; shift; shift || true ;;
    --nodes=*) rig_workers=${1#*=}; shift ;;
    --tight) rig_tight=1; shift ;;
    --) shift; break ;;
    -*) refuse "unknown option $1" ;;
    *) break ;;
  esac
done
[[ $rig_workers =~ ^([1-9]|[12][0-9]|3[0-2])$ ]] || refuse "--nodes takes a number from 1 to 32"
(($#)) || refuse "no command given"

"$rig_code/check.sh"
find_binaries
launch "$rig_code/init.sh" "$rig_code/up.sh" "$rig_workers" "$rig_tight" -- "$@"
