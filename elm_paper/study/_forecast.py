"""E7's forecast of what the penalty gains on each UCI set, and the gain that is then measured."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from .. import equations as eq
from .._solve import Matrix
from .._tuning import Ensemble, Training, class_targets, mean_scores, winners
from ._elm_methods import members_of
from ._many_sets import MANY_SETS
from ._preset import paper_preset
from ._protocol import split
from ._refit import Experiment, Refit
from ._store import Run, failed
from ._task import one_thread

_REVISION = 1
_DRAWS = 20  # of each row's scores, to turn their mean and variance into an accuracy


def forecast_results(refit: Refit | None = None) -> pd.DataFrame:
    """A row for each run of the preset's DRELM in `many_sets_results`, narrow or not.

    From the training rows and the members' settings alone comes the `forecast_` of the loss (mean
    squared error) and the accuracy of the plain average and of DRELM. `average_loss` and
    `drelm_loss` are measured on the test rows.
    """
    return FORECAST.results(refit)


class Forecast:
    """E7 for each training row as if it were left out, from one eigendecomposition of K."""

    def __init__(self, X: Matrix, Y: Matrix, scale: float) -> None:
        d, self.U = linalg.eigh(eq.layer_kernel(X, X, scale), driver="evd", overwrite_a=True)
        self.d, self.Y, self.UtY, self.squares = d.clip(0), Y, self.U.T @ Y, self.U**2

    def left_out_mean(self, ridge: float) -> Matrix:
        """With P = (K + λ̃I)⁻¹, it is y_i − (PY)_i/P_ii."""
        p = 1 / (self.d + ridge)
        return self.Y - self.U @ (p[:, None] * self.UtY) / (self.squares @ p)[:, None]

    def scores(self, alpha: float, kappa: float, M: int, L: int) -> tuple[Matrix, Matrix, Matrix]:
        """Row i's scores have the mean F_i and the covariance v_i RᵀR. Returns F, v and R."""
        ridge = eq.effective_ridge(self.d, alpha, kappa, M, L)
        p = 1 / (self.d + ridge)
        u = self.squares @ (self.d * p**2) / (self.squares @ p) ** 2  # (PKP)_ii/P_ii²
        R = np.linalg.qr((np.sqrt(self.d) * p)[:, None] * self.UtY).R
        room = M * L - eq.freedom(self.d, ridge, kappa, M, power=2)
        return self.left_out_mean(ridge), u / room, R

    def loss(self, alpha: float, kappa: float, M: int, L: int) -> float:
        F, v, R = self.scores(alpha, kappa, M, L)
        return float(np.mean((F - self.Y) ** 2) + v.mean() * np.sum(R**2) / F.shape[1])

    def accuracy(self, alpha: float, kappa: float, M: int, L: int, seed: int) -> float:
        F, v, R = self.scores(alpha, kappa, M, L)
        noise = np.random.default_rng(seed).standard_normal((_DRAWS, *F.shape)) @ R
        draws = F + np.sqrt(v)[:, None] * noise
        return float(np.mean([winners(draw) == winners(self.Y) for draw in draws]))


def _runs() -> list[Run]:
    return [
        Run(row["dataset"], row["method"], row["repeat"], row["checksum"], chosen, _REVISION)
        for row in MANY_SETS.published.rows()
        if row["method"] in ("drelm", "drelm_20", "drelm_100") and not failed(row)
        if (chosen := json.loads(row["chosen"]))
    ]


def _work(runs: Sequence[Run]) -> list[dict[str, Any]]:
    name, seed = runs[0].dataset, runs[0].repeat
    X, X_test, y, y_test = split(name, seed)
    training, classes, rows = Training.of(X, y), np.unique(y), []
    Y_test = class_targets(np.searchsorted(classes, y_test), len(classes))
    kappas = paper_preset(name, seed)["diversity"]
    forecast_at = cache(lambda scale: Forecast(X, training.Y, scale))
    with one_thread():
        for chosen in (run.settings for run in runs):
            forecast, alpha = forecast_at(chosen["scale"]), float(np.median(chosen["ridges"]))
            size = len(chosen["widths"]), round(np.mean(chosen["widths"]))
            # The forecast picks its own κ. The one that the search picked has seen real fits.
            _, best = min((forecast.loss(alpha, kappa, *size), kappa) for kappa in kappas)
            row = {"width": size[1]}
            for method, kappa in {"average": 0.0, "drelm": best}.items():
                row[f"forecast_{method}_loss"] = forecast.loss(alpha, kappa, *size)
                row[f"forecast_{method}_accuracy"] = forecast.accuracy(alpha, kappa, *size, seed)
            ensemble = Ensemble(members_of(chosen, X.shape[1]), training)
            for method, kappa in {"average": 0.0, "drelm": chosen["kappa"]}.items():
                F = mean_scores(ensemble.fit(kappa)[0], X_test)
                row[f"{method}_loss"] = np.mean((F - Y_test) ** 2)
            rows.append({key: float(f"{value:.6g}") for key, value in row.items()})
    return rows


FORECAST = Experiment("forecast", "18_many_sets", _runs, _work, lambda run: run.name[::2])
