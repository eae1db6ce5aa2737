"""More members, another γ and another draw, on every set: what two of paper B's claims need."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from .._tuning import Ensemble, Training, member_seeds
from ..datasets import source_of
from ._benchmark import BENCHMARK, REPEATS
from ._elm_methods import members_of
from ._preset import SMALL_SETS
from ._protocol import split
from ._refit import Experiment, Refit
from ._store import Run, failed
from ._task import one_thread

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
    ten = dict(first.settings["chosen"], seeds=member_seeds(first.repeat, 10))
    ten |= {key: list(islice(cycle(ten[key]), 10)) for key in _PER_MEMBER}
    ensemble = Ensemble(members_of(ten, X_train.shape[1]), Training.of(X_train, y_train))

    @cache
    def tested(start: int, M: int, gamma: float) -> tuple[np.ndarray, np.ndarray]:
        """The members' scores, and the ensemble's labels."""
        members, _ = ensemble.fit(M * gamma, slice(start, start + M), tol=_TOL)
        F = np.array([member.scores(X_test) for member in members])
        return F, ensemble.training.answers(F.mean(axis=0))

    rows = []
    with one_thread():
        for run in runs:
            start, M, gamma = run.settings["own"]
            F, labels = tested(start, M, gamma)
            row = {
                "accuracy": np.mean(labels == y_test),
                "ambiguity": F.var(axis=0).mean(),
                "changed": np.mean(labels != tested(0, M, gamma)[1]) if start else np.nan,
            }
            rounded = {key: float(f"{value:.8g}") for key, value in row.items()}
            rows.append({**rounded, "members": M, "gamma": gamma})
    return rows


MEMBERS = Experiment(
    "members", "12_claims", _runs, _work, lambda run: run.name[::2], optional=BENCHMARK.optional
)
