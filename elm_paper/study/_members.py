"""More members, another γ and another draw, on every set: what two of paper B's claims need."""

import json
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from ..datasets._catalogue import source_of
from ..equations._blas import matmul
from ..equations._solvers import Ensemble
from ..models._base import by_class, class_targets
from ..models._layer import Recipe
from ..models._options import member_seeds
from ..models._training import Training
from ._benchmark import BENCHMARK, REPEATS
from ._elm_methods import layers_of
from ._preset import SMALL_SETS
from ._protocol import split
from ._refit import Experiment, Refit
from ._store import Run, failed
from ._trial import one_thread

_REVISION = 1
_LARGE_REPEATS = 3
_GAMMA, _LEAST_GAMMA, _TOL = 2.0**-3, 2.0**-7, 1e-5
_PER_MEMBER = ("widths", "ridges", "distributions")
# Each method's first member, number of members and γ. Eight members take κ = Mγ to 1.
_METHODS = {
    **{f"members_{M}": (0, M, _GAMMA) for M in range(1, 9)},
    "least_gamma": (0, 5, _LEAST_GAMMA),
    "redrawn_1": (5, 1, _GAMMA),
    "redrawn_5": (5, 5, _GAMMA),
}


def members_results(refit: Refit | None = None) -> pd.DataFrame:
    """Test `accuracy` and `ambiguity` of DRELM at `members` and `gamma`: stored, or refitted.

    Members take the widths and ridges of the published benchmark's five in turn, on new draws.
    For a redrawn model, `changed` is the share of test rows whose label the new draw changes.
    """
    return MEMBERS.results(refit)


def _runs() -> list[Run]:
    runs = []
    for row in BENCHMARK.published.rows():
        name, repeat = row["dataset"], row["repeat"]
        repeats = REPEATS if name in SMALL_SETS else _LARGE_REPEATS
        if row["method"] == "drelm" and repeat < repeats and not failed(row):
            shared = {"chosen": json.loads(row["chosen"]), "tol": _TOL}
            runs += [
                Run(name, method, repeat, source_of(name).sha256, {**shared, "own": own}, _REVISION)
                for method, own in _METHODS.items()
            ]
    return sorted(runs, key=lambda run: run.repeat)


def _work(runs: Sequence[Run]) -> list[dict[str, Any]]:
    first = runs[0]
    X_train, X_test, y_train, y_test = split(first.dataset, first.repeat)
    classes, codes = np.unique(y_train, return_inverse=True)
    training = Training(X_train, class_targets(codes, len(classes)), None)
    ten = dict(first.settings["chosen"], seeds=member_seeds(first.repeat, 10))
    ten |= {key: list(islice(cycle(ten[key]), 10)) for key in _PER_MEMBER}
    layers = list(layers_of(ten, Recipe.of(training, standardize=False)))
    designs = [layer.design(training, intercept=False) for layer in layers]

    def scores(start: int, M: int, gamma: float) -> np.ndarray:
        own = slice(start, start + M)
        ensemble = Ensemble(designs[own], np.array(ten["ridges"][own]))
        Bs, _ = ensemble.solve(M * gamma, "auto", _TOL, 1000)
        return np.array([matmul(f(X_test), B) for f, B in zip(layers[own], Bs, strict=True)])

    rows, labels = [], {}
    with one_thread():
        for run in runs:
            start, M, gamma = own = run.settings["own"]
            F = scores(*own)
            labels[own] = by_class(F.mean(axis=0)).argmax(axis=1)
            if start and (0, M, gamma) not in labels:
                labels[0, M, gamma] = by_class(scores(0, M, gamma).mean(axis=0)).argmax(axis=1)
            row = {
                "accuracy": np.mean(classes[labels[own]] == y_test),
                "ambiguity": F.var(axis=0).mean(),
                "changed": np.mean(labels[own] != labels[0, M, gamma]) if start else np.nan,
            }
            rounded = {key: float(f"{value:.8g}") for key, value in row.items()}
            rows.append({**rounded, "members": M, "gamma": gamma})
    return rows


MEMBERS = Experiment("members", "12_claims", _runs, _work, lambda run: (run.dataset, run.repeat))
