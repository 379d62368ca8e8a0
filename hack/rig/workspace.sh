# shellcheck shell=bash
# What a run keeps outside its namespaces: one folder, and the cgroups listed in it.
# The folder is locked while the run lives, which is how a later run tells that it was abandoned.

# Not TMPDIR: a later run has to find it, and socket paths must be short.
rig_prefix=/tmp/k8s-rig

# Sets rig_dir and rig_lock.
create_workspace() {
  rig_dir=$(mktemp -d "$rig_prefix.XXXXXX")
  exec {rig_lock}<"$rig_dir"
  flock "$rig_lock"
  mkdir "$rig_dir"/{logs,state}
  : >"$rig_dir/exited"
  : >"$rig_dir/cgroups"
}

# remove_cgroup PATH: killed processes take a moment to leave.
remove_cgroup() {
  for _ in {1..100}; do
    [[ -d $1 ]] || return 0
    find "$1" -depth -type d -delete 2>/dev/null || sleep 0.1
  done
  echo "rig: cannot remove $1; the next run will try again" >&2
  return 1
}

remove_workspace() {
  local cgroup
  while read -r cgroup; do
    remove_cgroup "$cgroup" || return
  done <"$1/cgroups"
  rm -rf --one-file-system "$1"
}

sweep_workspaces() {
  local dir
  for dir in "$rig_prefix".??????; do
    # Anyone can write to /tmp, and a folder without the list is not locked yet.
    [[ -O $dir && ! -L $dir && -f $dir/cgroups ]] || continue
    # shellcheck disable=SC2094 # opened only for the lock
    { flock --nonblock 9 && remove_workspace "$dir"; } 9<"$dir" || true
  done
}
