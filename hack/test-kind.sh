#!/usr/bin/env bash
# Runs tests/kind against real kind, or says why it cannot. Arguments go to pytest.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

if ! reason=$(hack/kind-rig.sh --check 2>&1); then
    echo "SKIPPED: the tests on real kind: $reason"
    exit 0
fi
exec hack/kind-rig.sh pytest tests/kind "$@"
