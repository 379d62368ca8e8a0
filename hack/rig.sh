#!/usr/bin/env bash
# Runs a command against a throwaway cluster of real kubelets. See --help.
# Variables here and in init.sh start with rig_, so as not to overwrite one that the caller exported.
set -euo pipefail

rig_code=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/rig
# shellcheck source-path=SCRIPTDIR source=rig/workspace.sh
source "$rig_code/workspace.sh"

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

in_terminal_foreground() {
  (($(ps -o tpgid= -p $$) == $(ps -o pgid= -p $$)))
}

# forward SIGNAL: unshare passes no signal on, so this goes straight to its child.
forward() {
  if [[ -e $rig_dir/trapping ]]; then
    kill "-$1" "$(pgrep -P "$rig_pid")" 2>/dev/null || true
  else
    kill -KILL "$rig_pid" 2>/dev/null || true
  fi
}

finish() {
  trap '' INT TERM HUP
  if [[ -n ${RIG_LOGS:-} ]]; then
    cp -r "$rig_dir/logs/." "$RIG_LOGS" || true
  fi
  remove_workspace "$rig_dir" || true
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
rig_bin=${K8S_BIN:-}
if [[ -z $rig_bin ]]; then
  rig_bin=$(k8s-sched install </dev/null)
  K8S_BIN=${rig_bin:?k8s-sched install printed no folder} "$rig_code/check.sh"
fi
rig_bin=$(readlink -f "$rig_bin")
[[ -z ${RIG_LOGS:-} ]] || mkdir -p "$RIG_LOGS"

sweep_workspaces
create_workspace
trap finish EXIT

# COMMAND must get each interrupt once: a second would cut pytest's teardown short. A terminal
# sends its own. Elsewhere a separate session keeps group signals out, and we pass them on.
rig_session=(setsid)
if in_terminal_foreground; then rig_session=(); fi

# The parent-death signals chain from this shell to PID 1 of the namespace, whose end kills the rest.
setpriv --pdeathsig KILL "${rig_session[@]}" \
  unshare --net --mount --pid --fork --kill-child --mount-proc \
  env --default-signal=INT,QUIT,TERM \
  "$rig_code/init.sh" "$rig_dir" "$rig_bin" "$rig_workers" "$rig_tight" "$@" <&0 {rig_lock}<&- &
rig_pid=$!

trap 'forward TERM' TERM HUP
if ((${#rig_session[@]})); then trap 'forward USR1' INT; else trap : INT; fi

# A trapped signal ends a wait early.
while kill -0 "$rig_pid" 2>/dev/null; do wait "$rig_pid" || true; done
wait "$rig_pid"
