#!/usr/bin/env bash
# PID 1 of the rig: brings the cluster up, then runs the command. Its exit kills everything.
# usage: init.sh WORKSPACE BINARIES WORKERS TIGHT COMMAND...
set -euo pipefail

rig_dir=$1 rig_bin=$2 rig_workers=$3 rig_tight=$4
shift 4

trap 'exit 130' INT USR1
trap 'exit 143' TERM
: >"$rig_dir/trapping"

# A session of its own keeps Ctrl-C away from the cluster, which the command's teardown still needs.
# An empty environment keeps the caller's proxy settings away from it.
setsid env -i PATH="$PATH" RIG_DIR="$rig_dir" RIG_BIN="$rig_bin" RIG_TIGHT="$rig_tight" \
  "$(dirname "$0")/up.sh" "$rig_workers" >&2 &
wait $!

export KUBECONFIG=$rig_dir/state/admin.kubeconfig
export RIG_SCHEDULER_LOG=$rig_dir/logs/kube-scheduler.log
export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }--sched-cluster=existing --sched-kubeconfig=$KUBECONFIG --sched-disposable"

# Bash would start a background command with no stdin and with interrupts ignored.
env --default-signal=INT,QUIT -- "$@" <&0 &
rig_command=$!

terminate() {
  kill -TERM "$rig_command" || true
  (sleep 10 && kill -KILL "$rig_command") &
}
trap : INT # from the terminal, so the command has it too
trap 'kill -INT "$rig_command" 2>/dev/null || true' USR1
trap 'terminate 2>/dev/null' TERM

# A trapped signal ends a wait early.
while kill -0 "$rig_command" 2>/dev/null; do wait "$rig_command" 2>/dev/null || true; done

sed 's/.*/rig: & exited during the run (set RIG_LOGS to keep its log)/' "$rig_dir/exited" >&2
wait "$rig_command"
