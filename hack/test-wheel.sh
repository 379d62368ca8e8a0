#!/usr/bin/env bash
# hack/test-wheel.sh lowest|highest [PYTHON]: the wheel, alone with those dependencies, runs the
# README's example and the tests of the official client.
set -euo pipefail
# shellcheck source=hack/env.sh
source "$(dirname "$0")/env.sh"

case ${1:-} in
    lowest) resolution=lowest-direct ;;
    highest) resolution=highest ;;
    *) echo "usage: hack/test-wheel.sh lowest|highest [PYTHON]" >&2; exit 2 ;;
esac
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
unset PYTHONPATH

python -m hatchling build -t wheel -d "$folder" >/dev/null 2>&1
uv venv --quiet --no-project --no-python-downloads --python "${2:-python}" "$folder/venv"
# With pyproject.toml, the wheel's dependencies count as direct ones.
uv pip install --quiet --python "$folder/venv" --resolution "$resolution" --only-binary :all: \
    -r pyproject.toml "$folder"/*.whl
uv pip list --quiet --python "$folder/venv" --format freeze | xargs

awk '/^```$/ && on { exit } on; /^```python$/ { on = 1 }' README.md >"$folder/test_readme.py"
cp tests/cluster/test_client.py "$folder"
cd "$folder"
venv/bin/pytest -q test_readme.py test_client.py --sched-report report --sched-repeat 2
