#!/usr/bin/env bash
# Checks style, types, import layers, shell scripts and workflows.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

tools=$(python - <<'PYTHON'
from pytest_k8s_sched._binaries import conda
from pytest_k8s_sched._settings import Settings

print(conda.install("linters", ["actionlint", "shellcheck"], Settings(), ""))
PYTHON
)
export PATH="$tools:$PATH"

ruff check .
ruff format --check .
mypy --strict pytest_k8s_sched
lint-imports
shellcheck --external-sources .ci/run hack/*.sh hack/rig/*.sh
actionlint .github/workflows/*.yml
