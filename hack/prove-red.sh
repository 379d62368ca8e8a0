#!/usr/bin/env bash
# Proves that the scenarios can fail. See prove_red.py for the arguments.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

exec python hack/prove_red.py "$@"
