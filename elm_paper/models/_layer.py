"""A hidden layer that takes raw columns."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from ..equations import draw_layer, hidden_output
from ..equations._blas import Matrix
from ..equations._design import BLOCK_ROWS, Design, Rows, Source
from ._training import Training


@dataclass(frozen=True)
class Layer:
    """H = g((X − centre) W + 1bᵀ). Centring first keeps the digits of columns far from zero."""

    centre: Matrix
    W: Matrix
    b: Matrix
    activation: str

    @property
    def folded_biases(self) -> Matrix:
        """The b with which A1 holds on raw X."""
        return self.b - np.einsum("j,jl->l", self.centre, self.W)

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            return hidden_output(X, self.W, self.folded_biases, self.activation)
        return hidden_output(X - self.centre, self.W, self.b, self.activation)

    def narrowed(self, width: int) -> "Layer":
        if width == len(self.b):
            return self
        return replace(self, W=self.W[:, :width].copy(order="F"), b=self.b[:width].copy())

    def design(self, training: Training, intercept: bool, keep: bool = True) -> Design:
        source = self.source(training.X)
        return Design(source, len(self.b), training.Y, training.weights, intercept, keep)

    def source(self, X: Matrix) -> Source:
        return partial(self._rows_of, X)

    def _rows_of(self, X: Matrix, rows: Rows, width: int) -> Matrix:
        return self.narrowed(width)(X[rows])


@dataclass(frozen=True)
class Recipe:
    """All that makes a layer but its random draw; an ensemble's members share one."""

    centre: Matrix
    gains: Matrix  # what each centred column is multiplied by
    scale: float = 1.0
    activation: str = "sigmoid"
    column_weights: Matrix | float = 1.0

    @classmethod
    def of(cls, training: Training, standardize: bool) -> "Recipe":
        d = training.X.shape[1]
        if not standardize:
            return cls(np.zeros(d), np.ones(d))
        mean, deviation = training.moments()
        varies = deviation > np.finfo(float).tiny
        # A constant column gets no weight, and the others make up its share of the range.
        share = np.sqrt(d / max(1, varies.sum()))
        return cls(mean, np.divide(share, deviation, out=np.zeros(d), where=varies))

    def draw(self, width: int, seed: int, distribution: str) -> Layer:
        W, b = draw_layer(len(self.gains), width, seed, distribution, self.scale)
        W = np.asfortranarray(W * (self.gains * self.column_weights)[:, None])
        return Layer(self.centre, W, b, self.activation)


def entries_needed(training: Training, width: int) -> float:
    """How many numbers one layer's fit holds at once, without a cache of H."""
    (n, d), L = training.X.shape, float(width)
    return 4 * L * (min(L, 4 * n) + d) + 3 * L * min(n, max(L, BLOCK_ROWS))
