#!/usr/bin/env bash
# Install into a clean environment outside the checkout, from a built wheel and then from the last
# commit's git URL, and use each install as a reader would.
# Usage: tools/check_wheel.sh [NOTEBOOK...]    (default: 01_elm)
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
notebooks=("${@:-01_elm}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
bin=$scratch/env/bin
export PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH # it could lead to the checkout's module

"$bin/python" - <<'PY'
import random
from pathlib import Path

random.seed(0)
rows = [f"{random.gauss(i % 2, 0.3):.3f},{random.random():.3f},{'ab'[i % 2]}\n" for i in range(45)]
Path("table.csv").write_text("".join(["x,noise,outcome\n", *rows]), encoding="utf-8")
PY

check() (
    echo "== installed from $1"
    "$bin/pip" install --quiet --no-compile --constraint "$checkout/requirements.lock" "$2"
    mkdir "$1" && cd "$1"
    "$bin/elm-paper" reproduce "${notebooks[@]}"
    "$bin/elm-paper" analyze ../table.csv --target outcome --repeats 2 --jobs 1 >analyze.log
    "$bin/elm-paper" notebooks copy
    for file in output/{manifest.json,table-report/{report.html,model.joblib}} \
        copy/{README.md,LICENSE,CITATION.bib,docs/method.md,data/results/selection.csv} \
        copy/{notebooks/00_overview.ipynb,figures/figure4_sensitivity.png}; do
        [[ -s $file ]] || { echo "the install from $1 did not write $file" >&2; exit 1; }
    done
    if ! grep -q "\"commit\": \"$(git -C "$checkout" rev-parse HEAD)\"" output/manifest.json; then
        echo "the install from $1 does not name its commit in the manifest" >&2
        exit 1
    fi
    "$bin/pip" uninstall --quiet --yes elm-paper
)

"$bin/pip" wheel --quiet --no-deps --wheel-dir dist "$checkout"
check wheel dist/*.whl
url=$("$bin/python" -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$checkout")
check git "git+$url"
