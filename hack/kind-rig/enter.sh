#!/usr/bin/env bash
# Runs a program in cgroups that it sees as the root, so that all that podman creates is below them.
# usage: RIG_DIR=WORKSPACE enter.sh PROGRAM...
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
rig_cgroups=$(dirname "$0")/../rig/cgroups.sh
# shellcheck source=../rig/cgroups.sh
source "$rig_cgroups"

create_cgroups
enter_cgroups podman
# shellcheck disable=SC2016 # for the inner shell
exec unshare --cgroup --uts --ipc bash -ec 'source "$0"; remount_cgroups; exec "$@"' "$rig_cgroups" "$@"
