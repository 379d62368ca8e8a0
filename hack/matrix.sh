#!/usr/bin/env bash
# hack/matrix.sh VERSION [pytest arguments]: the tests that depend on the Kubernetes version.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

version=${1:?give a version, such as 1.29}
shift
if [[ $version == 1.21* ]]; then
    # The last version whose scheduler heeds the avoid-pods annotation by default.
    exec pytest tests/e2e -k avoid_pods --sched-version "$version" "$@"
fi
exec pytest tests/e2e tests/cluster/test_accounting.py \
    tests/cluster/test_explain.py::test_scores_add_up_to_the_schedulers_final_scores \
    --sched-version "$version" "$@"
