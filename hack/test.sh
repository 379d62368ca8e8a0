#!/usr/bin/env bash
# Runs all tests that need no root. Arguments go to pytest.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

k8s-sched install >/dev/null
# Each core has a worker, so Go would only spin for more.
export GOMAXPROCS=1
# By file, because the tests of one file share the cluster that they treat as foreign.
exec pytest -n auto --maxprocesses 4 --dist loadfile "$@"
