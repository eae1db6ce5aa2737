"""The training rows as a fit sees them: weighted, without copies, and with their columns' sizes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..equations._blas import Matrix

_HASHED_AT_ONCE = 2**18  # entries
# Identical rows are true repeats, not copies, if the columns allow so few different rows that
# repeats must occur, or if the average row occurs this often.
_FEW_CELLS, _MANY_REPEATS = 20, 10


@dataclass(frozen=True)
class Training:
    """X (n, d), dense or CSR; targets Y (n, c); positive row weights, or None for all ones."""

    X: Matrix
    Y: Matrix
    weights: Matrix | None = None

    def __len__(self) -> int:
        return len(self.Y)

    @property
    def row_weights(self) -> Matrix:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Matrix) -> "Training":
        weights = None if self.weights is None else self.weights[rows]
        return Training(self.X[rows], self.Y[rows], weights)

    def at_most(self, count: int, seed: int) -> "Training":
        return self if len(self) <= count else self.sample(count, seed)[1]

    def sample(self, count: int, seed: int) -> tuple[Matrix, "Training"]:
        """The positions of at most `count` rows, and those rows, weighted to stand for them all.

        Priority sampling (Duffield, Lund and Thorup 2007) keeps the few heavy rows of a rare class,
        which a uniform sample would leave to chance.
        """
        n = len(self)
        if self.weights is None or n <= count:
            rows = sample_rows(n, count, seed)
            return rows, self.take(rows)
        priorities = self.weights * n / (1 + np.argsort(_shuffled(n, seed)))
        order = np.argsort(-priorities, kind="stable")
        rows = np.sort(order[:count])
        weights = np.maximum(self.weights[rows], priorities[order[count]])
        return rows, replace(
            self.take(rows), weights=weights / weights.mean() * self.weights.mean()
        )

    def merged(self) -> "Training":
        """Each set of identical rows as one row with their total weight.

        The fit is the same, but a row that is left out no longer has a twin to give it away.
        """
        keys = _row_keys(self.X, 0) + _row_keys(self.Y, self.X.shape[1])
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(self) or len(first) * _MANY_REPEATS <= len(self):
            return self
        distinct = self.take(np.sort(first))
        if distinct._has_fewer_cells_than(_FEW_CELLS * len(first)):
            return self
        return replace(distinct, weights=np.bincount(group, self.weights)[np.argsort(first)])

    def _has_fewer_cells_than(self, limit: int) -> bool:
        cells = len(np.unique(_row_keys(self.Y, 0)))
        for j in range(self.X.shape[1]):
            cells *= len(np.unique(_row_keys(self.X[:, [j]], 0)))
            if cells >= limit:
                return False
        return True

    def moments(self) -> tuple[Matrix, Matrix]:
        """Each column's mean and standard deviation; the latter is 0 for a constant column."""
        share = self.row_weights / self.row_weights.sum()
        ends = [self.X.min(axis=0), self.X.max(axis=0)]
        low, high = (end.toarray().ravel() if sparse.issparse(end) else end for end in ends)
        size = np.maximum(-low, high)
        unit = 2.0 ** np.clip(np.frexp(size)[1], -1000, 1000)  # so that no square overflows
        if sparse.issparse(self.X):
            mean, variance = mean_variance_axis(self.X @ sparse.diags(1 / unit), 0, weights=share)
        else:
            Z = self.X / unit
            mean = np.einsum("i,ij->j", share, Z)
            Z -= mean
            correction = np.einsum("i,ij->j", share, Z)
            variance = np.einsum("i,ij,ij->j", share, Z, Z) - correction**2
            mean += correction
        varies = high / unit - low / unit > 4 * np.finfo(float).eps
        return mean * unit, np.sqrt(np.maximum(variance, 0)) * unit * varies


def sample_rows(n: int, count: int, seed: int) -> Matrix:
    """At most `count` of n rows, in order."""
    return np.sort(_shuffled(n, seed)[:count])


def stratified_rows(
    strata: Matrix, share: float, seed: int, *, least: int = 0, spare: int = 0
) -> Matrix:
    """That share of each stratum's rows, rounded up to `least` or more, but leaving `spare`."""
    shuffled = np.random.RandomState([seed, 4]).permutation(len(strata))
    groups = [shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata)]
    counts = [min(max(int(np.ceil(share * len(g))), least), len(g) - spare) for g in groups]
    return np.sort(np.concatenate([g[:count] for g, count in zip(groups, counts, strict=True)]))


def _shuffled(n: int, seed: int) -> Matrix:
    return np.random.RandomState([seed, 1]).permutation(n)  # a stream apart from the layer's


def _row_keys(A: Any, first_column: int) -> Matrix:
    """A 64-bit hash of each row. Zeros add nothing, so that dense and sparse rows agree."""
    columns = np.arange(first_column, first_column + A.shape[1], dtype=np.uint64)
    salts = _mixed((columns + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)) | np.uint64(1)

    def hashed(values: Matrix, salt: Matrix) -> Matrix:
        return _mixed(_mixed((values + 0.0).view(np.uint64)) * salt)  # + 0.0 turns -0.0 into 0.0

    if sparse.issparse(A):
        totals = np.zeros(A.nnz + 1, dtype=np.uint64)
        np.cumsum(hashed(A.data, salts[A.indices]), out=totals[1:])
        return totals[A.indptr[1:]] - totals[A.indptr[:-1]]
    step = max(1, _HASHED_AT_ONCE // A.shape[1])
    return np.hstack([hashed(A[i : i + step], salts).sum(axis=1) for i in range(0, len(A), step)])


def _mixed(bits: Matrix) -> Matrix:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(29))
