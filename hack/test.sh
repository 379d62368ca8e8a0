#!/usr/bin/env bash
# Runs all tests that need no root. Arguments go to pytest.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

k8s-sched install >/dev/null
# By file, because the tests of one file share the cluster that they treat as foreign.
exec pytest -n auto --maxprocesses 4 --dist loadfile "$@"
