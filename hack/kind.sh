#!/usr/bin/env bash
# hack/kind.sh parallel|serial|flaky [pytest arguments]: one suite on a new kind cluster.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

suite=${1:-}
case $suite in
    parallel) selection=(-m "not serial and not flaky" -n 3) ;;
    serial) selection=(-m "serial and not flaky" --sched-kind-workers 6) ;;
    flaky) selection=(-m flaky) ;;
    *) echo "usage: hack/kind.sh parallel|serial|flaky [pytest arguments]" >&2; exit 2 ;;
esac
shift

status=0
pytest tests/e2e --sched-cluster kind "${selection[@]}" \
    --junitxml "artifacts/$suite/junit.xml" --sched-report "artifacts/$suite" "$@" || status=$?
# pytest's 5 means that nothing was selected, and an empty quarantine is good news.
if [[ $suite == flaky && $status == 5 ]]; then exit 0; fi
[[ $status == 0 ]] || exit "$status"

python hack/check_skips.py "artifacts/$suite/junit.xml"
