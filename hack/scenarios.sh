#!/usr/bin/env bash
# Runs the scenarios. Arguments go to pytest.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

exec pytest tests/e2e "$@"
