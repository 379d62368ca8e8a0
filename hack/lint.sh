#!/usr/bin/env bash
# Checks style, types, import layers, shell scripts and workflows.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

tools=$(conda_programs linters actionlint shellcheck)
export PATH="$tools:$PATH"

ruff check .
ruff format --check .
mypy --strict pytest_k8s_sched
lint-imports
shellcheck --external-sources .ci/run hack/*.sh hack/*/*.sh
actionlint .github/workflows/*.yml
