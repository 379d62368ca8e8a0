#!/usr/bin/env bash
# Runs tests/rig and tests/likeness against real kubelets, or says why it cannot. RIG_NODES sets their number.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

if ! reason=$(hack/rig.sh --check 2>&1); then
    echo "SKIPPED: the tests on real kubelets: $reason"
    exit 0
fi
# The rig has no network, so fetch now. Without a descheduler, its scenarios skip and say so.
k8s-sched install --descheduler >/dev/null || true
# On a rig of their own, whose short timers the scenarios' load could trip. 5: none was selected.
hack/rig.sh --nodes 2 --tight -- pytest tests/likeness -rs "$@" || (($? == 5))
exec hack/rig.sh --nodes "${RIG_NODES:-3}" -- pytest tests/rig -rsP "$@"
