# shellcheck shell=bash
# Each node gets a cgroup that it sees as the root, so that all it creates is in one known place.

has_unified_cgroups() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints the mount point, type and options of each hierarchy.
cgroup_mounts() {
  findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS | grep '^/sys/fs/cgroup'
}

# Prints the folder to build under in each hierarchy: our own cgroup, so that the caller's limits
# hold, except in version 2, where only the root can both hold processes and delegate controllers.
cgroup_parents() {
  local target type options controllers path
  if has_unified_cgroups; then
    echo /sys/fs/cgroup
    return
  fi
  while read -r target type options; do
    [[ $type == cgroup ]] || options=
    while IFS=: read -r _ controllers path; do
      if [[ ,$options, == *",$controllers,"* ]]; then
        # A container's mount may already start at its own cgroup.
        [[ -d $target$path ]] || path=
        echo "$target${path%/}"
      fi
    done </proc/self/cgroup
  done < <(cgroup_mounts)
}

make_cgroup() {
  local file
  mkdir "$1"
  has_unified_cgroups && return
  # A version 1 cpuset starts empty, and then takes no process.
  for file in cpuset.cpus cpuset.mems; do
    [[ ! -e $1/$file ]] || cat "$1/../$file" >"$1/$file"
  done
}

delegate_controllers() {
  sed 's/[^ ]\+/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"
}

create_cgroups() {
  local parent cgroup
  while read -r parent; do
    cgroup=$parent/${RIG_DIR##*/}
    echo "$cgroup" >>"$RIG_DIR/cgroups" # first, in case we are killed in between
    make_cgroup "$cgroup"
    if has_unified_cgroups; then delegate_controllers "$cgroup"; fi
  done < <(cgroup_parents)
}

# enter_cgroups NODE: moves this shell into that node's cgroups.
enter_cgroups() {
  local cgroup
  while read -r cgroup; do
    make_cgroup "$cgroup/$1"
    echo 0 >"$cgroup/$1/cgroup.procs"
  done <"$RIG_DIR/cgroups"
}

# Run inside a node's namespaces: a fresh mount starts at the node's own cgroup.
remount_cgroups() {
  local mounts target type options
  mounts=$(cgroup_mounts)
  umount -n --recursive /sys/fs/cgroup
  [[ $mounts == '/sys/fs/cgroup '* ]] || mount -n -t tmpfs cgroups /sys/fs/cgroup
  while read -r target type options; do
    mkdir -p "$target"
    # shellcheck disable=SC2001 # only the machine may name a release agent
    mount -n -t "$type" -o "$(sed 's/,release_agent=[^,]*//' <<<"$options")" cgroup "$target"
  done <<<"$mounts"
  if has_unified_cgroups; then
    mkdir /sys/fs/cgroup/system
    echo 0 >/sys/fs/cgroup/system/cgroup.procs
    delegate_controllers /sys/fs/cgroup
  fi
}
