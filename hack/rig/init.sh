#!/usr/bin/env bash
# PID 1 of the rig: sets it up, then runs the command. Its exit kills everything.
# usage: RIG_DIR=WORKSPACE RIG_BIN=BINARIES init.sh SET-UP... -- COMMAND...
# SET-UP prints the variables that COMMAND needs, as NAME=VALUE lines.
set -euo pipefail

rig_dir=${RIG_DIR:?} rig_up=()
while [[ $1 != -- ]]; do
  rig_up+=("$1")
  shift
done
shift

trap 'exit 130' INT USR1
trap 'exit 143' TERM
: >"$rig_dir/trapping"

# A session of its own keeps Ctrl-C away from the cluster, which the command's teardown still needs.
# An empty environment keeps the caller's proxy settings away from it.
setsid env -i PATH="$PATH" RIG_DIR="$rig_dir" RIG_BIN="$RIG_BIN" "${rig_up[@]}" >"$rig_dir/variables" &
wait $!

while IFS='=' read -r rig_name rig_value; do
  [[ $rig_name != PYTEST_ADDOPTS ]] || rig_value="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }$rig_value"
  export "$rig_name=$rig_value"
done <"$rig_dir/variables"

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
