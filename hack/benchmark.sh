#!/usr/bin/env bash
# Measures the figures in docs/performance.md. See benchmark/run.py for the arguments.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

exec python hack/benchmark/run.py "$@"
