#!/usr/bin/env bash
# hack/matrix.sh VERSION [pytest arguments]: the tests that depend on the Kubernetes version.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

version=${1:?give a version, such as 1.29}
shift
tests=(tests/e2e tests/cluster/test_accounting.py
    tests/cluster/test_explain.py::test_scores_add_up_to_the_schedulers_final_scores)
# The last version whose scheduler heeds the avoid-pods annotation by default.
if [[ $version == 1.21* ]]; then tests=(tests/e2e -k avoid_pods); fi
results=artifacts/$version/junit.xml

pytest "${tests[@]}" --sched-version "$version" --junitxml "$results" "$@"
python hack/check_skips.py "$results"
