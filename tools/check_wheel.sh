#!/usr/bin/env bash
# Build a wheel, install it in a clean environment outside the checkout, and reproduce notebooks.
# Usage: tools/check_wheel.sh [NOTEBOOK...]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
export PIP_DISABLE_PIP_VERSION_CHECK=1
env/bin/pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
env/bin/pip install --quiet --constraint "$checkout/requirements.lock" dist/*.whl
env/bin/elm-paper reproduce "$@"
