#!/usr/bin/env bash
# A cgroup namespace is rooted where its creator is, so the move has to come first.
# usage: enter-node.sh NAME INDEX
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
source ./cgroups.sh

enter_cgroups "$1"
exec unshare --cgroup ./node.sh "$@"
