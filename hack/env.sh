# shellcheck shell=bash
# Sourced by the other scripts: enters the project's root and its virtual environment, made on demand.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
if ! cmp -s pyproject.toml .venv/pyproject.toml; then
    echo "Setting up .venv" >&2
    "${PYTHON:-python3}" -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
    cp pyproject.toml .venv/pyproject.toml
fi
# Hundreds of runs would each compile the package anew, which an installed one never does.
unset PYTHONDONTWRITEBYTECODE
export PATH="$PWD/.venv/bin:$PATH"

# conda_programs NAME PACKAGE...: prints the folder of these packages' programs, installed once.
conda_programs() {
    python - "$@" <<'PYTHON'
import sys

from pytest_k8s_sched._binaries import conda
from pytest_k8s_sched._settings import Settings

print(conda.install(sys.argv[1], sys.argv[2:], Settings(), ""))
PYTHON
}
