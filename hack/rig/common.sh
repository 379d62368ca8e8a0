# shellcheck shell=bash
# Starting components and waiting for them.

state=$RIG_DIR/state # a tmpfs that only the rig sees

# start NAME COMMAND...: runs a component in the background, and notes its exit.
start() {
  local name=$1
  shift
  {
    "$@" || echo "exit code $?"
    echo "$name" >>"$RIG_DIR/exited"
  } >>"$RIG_DIR/logs/$name.log" 2>&1 </dev/null &
}

# fail MESSAGE NAME: exits with the end of that component's log.
fail() {
  echo "rig: $1; the log of $2 ends:" >&2
  tail -n 15 "$RIG_DIR/logs/$2.log" | cut -c 1-400 >&2
  exit 1
}

# await WHAT NAME COMMAND...: polls until COMMAND succeeds. NAME is the component to blame if it never does.
await() {
  local what=$1 name=$2 deadline=$((SECONDS + 180)) exited
  shift 2
  until "$@" &>/dev/null; do
    # The first to exit is the cause.
    if read -r exited <"$RIG_DIR/exited"; then fail "$exited exited during start-up" "$exited"; fi
    ((SECONDS < deadline)) || fail "timed out waiting for $what" "$name"
    sleep 0.2
  done
}

# api PATH [CURL OPTION...]
api() {
  curl --disable --silent --show-error --fail --max-time 10 --cacert "$state/ca.crt" \
    --header "@$state/admin.header" "${@:2}" "https://127.0.0.1:6443$1"
}
