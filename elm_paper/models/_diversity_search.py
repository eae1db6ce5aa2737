"""Choose DRELM's κ from left-out errors, which also calibrate a classifier."""

from typing import NamedTuple

import numpy as np

from ..equations._blas import Matrix, matmul
from ..equations._design import BLOCK_ROWS
from ..equations._ensemble_leave_one_out import ensemble_residuals
from ..equations._leave_one_out import left_out_residuals
from ..equations._solvers import Ensemble
from ._base import CALIBRATION_ROWS
from ._training import Training

AUTOMATIC_KAPPAS = np.array([0.0, 0.5, 0.9, 0.99])
METHODS = ("auto", "loo", "holdout")

_AFFORDABLE = 4e9  # n·min(n, ΣL)², the order of E4's cost for one κ
_HOLDOUT_ROWS = 30_000  # the most that a held-out search uses, both parts together


class LeftOut(NamedTuple):
    """Some rows, and their residuals (κ, rows, c) under fits that did not see them."""

    method: str
    rows: Matrix
    residuals: Matrix


def left_out_errors(ensemble: Ensemble, kappas: Matrix, method: str, seed: int) -> LeftOut:
    affordable = float(ensemble.n) * min(ensemble.n, sum(ensemble.widths)) ** 2 <= _AFFORDABLE
    if method == "loo" or (method == "auto" and affordable):
        exact = _by_e4(ensemble, kappas)
        if np.isfinite(exact.residuals).all():
            return exact
    return _held_out(ensemble, kappas, seed)


def calibration_errors(
    training: Training, ensemble: Ensemble, kappa: float, seed: int
) -> tuple[Training, Matrix]:
    """Rows and left-out residuals at one κ: E4 on few rows; on many, the members' own, sampled."""
    if ensemble.n <= CALIBRATION_ROWS and kappa > 0:
        (exact,) = _by_e4(ensemble, np.array([kappa])).residuals
        if np.isfinite(exact).all():
            return training, exact
    rows, sample = training.sample(CALIBRATION_ROWS, seed)
    members = zip(ensemble.members, ensemble.alphas, strict=True)
    residuals = np.mean([left_out_residuals(H, alpha, rows) for H, alpha in members], axis=0)
    return sample, residuals / ensemble.members[0].root_weights[rows]


def holdout_is_thin(training: Training) -> bool:
    """Whether a few rows carry so much weight that a held-out part could miss most of them."""
    shares = training.row_weights / training.row_weights.max()
    return bool(shares.sum() ** 2 / np.sum(shares**2) < min(CALIBRATION_ROWS, len(training) / 2))


def _by_e4(ensemble: Ensemble, kappas: Matrix) -> LeftOut:
    residuals = np.array([ensemble_residuals(ensemble, kappa) for kappa in kappas])
    return LeftOut("loo", np.arange(ensemble.n), residuals / ensemble.members[0].root_weights)


def _held_out(ensemble: Ensemble, kappas: Matrix, seed: int) -> LeftOut:
    shuffled = np.random.RandomState([seed, 3]).permutation(ensemble.n)[:_HOLDOUT_ROWS]
    held, kept = map(np.sort, np.split(shuffled, [max(1, len(shuffled) // 5)]))
    for member in ensemble.members:
        member.release()
    part = Ensemble([H.subset(kept, ensemble.keep) for H in ensemble.members], ensemble.alphas)
    # The largest κ goes first: if it needs the joint Gram matrix, the others can use that too.
    solutions = [part.solve(kappa, "auto", 1e-3, 1000)[0] for kappa in kappas[::-1]][::-1]
    residuals = np.repeat(ensemble.members[0].raw_Y[None, held], len(kappas), axis=0)
    for m, (whole, fitted) in enumerate(zip(ensemble.members, part.members, strict=True)):
        for start in range(0, len(held), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            H = whole.source(held[block], whole.width)
            for residual, Bs in zip(residuals, solutions, strict=True):
                residual[block] -= (matmul(H, Bs[m]) + fitted.intercept_of(Bs[m])) / part.M
    return LeftOut("holdout", held, residuals)
