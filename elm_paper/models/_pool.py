"""Step 1 of paper A's procedure: a pool of compact ELMs, and their scores on unseen rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from ..equations._blas import Matrix, matmul, threads_for
from ..equations._design import BLOCK_ROWS, Design
from ..equations._leave_one_out import left_out_residuals
from ..equations._ridge import solve_ridge
from ._layer import Layer, Recipe, entries_needed
from ._memory import refuse_if_too_large
from ._options import member_seeds
from ._training import Training

_CACHED_ENTRIES = 1.5e7  # a member's H is kept between its passes up to this size


def draw_members(
    count: int, widths: tuple[int, int], alphas: Matrix, scales: Matrix, seed: int
) -> pd.DataFrame:
    """Each member's settings. They do not depend on how many members follow it."""
    refuse_if_too_large(12.0 * count, f"a pool of {count:,} members")
    draws = np.random.RandomState([seed, 3]).random_sample((count, 3))
    low, high = widths
    settings = {
        "n_hidden": low + (draws[:, 0] * (high - low + 1)).astype(int),
        "alpha": alphas[(draws[:, 1] * len(alphas)).astype(int)],
        "scale": scales[(draws[:, 2] * len(scales)).astype(int)],
        "random_state": member_seeds(seed, count),
    }
    return pd.DataFrame(settings).rename_axis("member")


@dataclass(frozen=True)
class Pool:
    members: pd.DataFrame
    recipe: Recipe
    n_jobs: int | None = None

    def fit(self, m: int, training: Training) -> tuple[Recipe, Layer, Design, float, Matrix]:
        """Member m, in the parts that an ELM holds."""
        with threads_for(0):  # one thread, so that round-off does not depend on n_jobs
            recipe, layer, design, alpha = self._problem(m, training)
            return recipe, layer, design, alpha, solve_ridge(design, alpha)

    def _problem(self, m: int, training: Training) -> tuple[Recipe, Layer, Design, float]:
        width, alpha, scale, seed = (self.members[name].iloc[m] for name in self.members)
        recipe = replace(self.recipe, scale=scale)
        layer = recipe.draw(width, seed, "normal")
        design = layer.design(training, True, len(training) * width <= _CACHED_ENTRIES)
        return recipe, layer, design, alpha

    def scores(self, training: Training, X: Matrix) -> Matrix:
        """(M, rows of X, c), from members fitted to `training`."""
        return self._gathered(self._scores_of, training, X)

    def left_out_scores(self, training: Training, rows: Matrix) -> Matrix:
        """(M, rows, c): each row's scores from members fitted to all the other rows (B5)."""
        return self._gathered(self._left_out_scores_of, training, rows)

    def _gathered(self, work: Any, training: Training, rows: Matrix) -> Matrix:
        shape = len(self.members), rows.shape[0], training.Y.shape[1]
        n, L = len(training), self.members["n_hidden"].max()
        each = entries_needed(training, L)
        entries = np.prod(shape, dtype=float) + each * effective_n_jobs(self.n_jobs)
        refuse_if_too_large(entries, f"{shape[0]:,} members of {L:,.0f} nodes on {n:,} rows")
        jobs = (delayed(_one_thread)(work, m, training, rows) for m in range(shape[0]))
        scores = np.empty(shape)
        for m, found in enumerate(Parallel(self.n_jobs, return_as="generator")(jobs)):
            scores[m] = found
        return scores

    def _scores_of(self, m: int, training: Training, X: Matrix) -> Iterator[Matrix]:
        _, layer, design, _, B = self.fit(m, training)
        for rows in gen_batches(X.shape[0], BLOCK_ROWS):
            yield matmul(layer(X[rows]), B) + design.intercept_of(B)

    def _left_out_scores_of(self, m: int, training: Training, rows: Matrix) -> Iterator[Matrix]:
        _, _, design, alpha = self._problem(m, training)
        if len(rows) == len(training):
            yield training.Y - left_out_residuals(design, alpha) / design.root_weights
            return
        for block in gen_batches(len(rows), 4 * BLOCK_ROWS):
            residuals = left_out_residuals(design, alpha, rows[block])
            yield training.Y[rows[block]] - residuals / design.root_weights[rows[block]]


def _one_thread(work: Any, *arguments: Any) -> Matrix:
    with threads_for(0):
        return np.vstack(list(work(*arguments)))
