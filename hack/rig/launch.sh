# shellcheck shell=bash source-path=SCRIPTDIR
# Running a rig in private namespaces, passing signals on to it, and removing it afterwards.
# Variables here and in init.sh start with rig_, so as not to overwrite one that the caller exported.

rig_shared=$(dirname "${BASH_SOURCE[0]}")
source "$rig_shared/workspace.sh"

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

# Sets rig_bin to the folder of the Kubernetes programs.
find_binaries() {
  rig_bin=${K8S_BIN:-}
  if [[ -z $rig_bin ]]; then
    rig_bin=$(k8s-sched install </dev/null)
    K8S_BIN=${rig_bin:?k8s-sched install printed no folder} "$rig_shared/check.sh"
  fi
  rig_bin=$(readlink -f "$rig_bin")
}

# launch PROGRAM...: runs it as PID 1 of the rig, and returns its exit code.
launch() {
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
    env --default-signal=INT,QUIT,TERM RIG_DIR="$rig_dir" RIG_BIN="$rig_bin" "$@" <&0 {rig_lock}<&- &
  rig_pid=$!

  trap 'forward TERM' TERM HUP
  if ((${#rig_session[@]})); then trap 'forward USR1' INT; else trap : INT; fi

  # A trapped signal ends a wait early.
  while kill -0 "$rig_pid" 2>/dev/null; do wait "$rig_pid" || true; done
  wait "$rig_pid"
}
