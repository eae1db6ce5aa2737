"""A least-squares problem whose H is read in blocks of rows, so that it need not fit in memory."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from ._blas import Matrix, cholesky, matmul, squared_rows, upper_gram

BLOCK_ROWS = 2048
TINY_RIDGE = 1e-12  # times ‖H‖²: below this, round-off in HᵀH rivals the ridge
_WIDE = 4  # times n: above this width, an L × L factor costs more than an SVD

Rows = slice | Matrix
# Given rows and a width, a new array with those rows of the first `width` columns of H.
Source = Callable[[Rows, int], Matrix]


class Spectrum(NamedTuple):
    """H = U diag(s) Vᵀ without its numerically zero directions."""

    U: Matrix | None  # None when H is streamed
    s: Matrix
    V: Matrix
    UtY: Matrix


class Design:
    """H and Y of a ridge fit, as the formulas need them.

    Row weights and an intercept both reduce to the plain problem: `blocks` and `Y` hold centred
    rows times √w, and the intercept adds `base_leverage` to each row's leverage. With `keep`, H is
    built once; otherwise each pass builds it anew, and memory follows L², not n·L.
    """

    def __init__(
        self,
        source: Source,
        width: int,
        Y: Matrix,
        weights: Matrix | None = None,
        intercept: bool = False,
        keep: bool = True,
    ) -> None:
        self.source, self.width, self.n, self.intercept = source, width, len(Y), intercept
        self.raw_Y, self.weights = Y, weights
        self.keep = keep or self.n <= max(width, BLOCK_ROWS)
        w = np.ones(self.n) if weights is None else weights
        self.total_weight = float(w.sum())
        self.root_weights = np.sqrt(w)[:, None]
        self.base_leverage = w / self.total_weight * intercept
        self.y_mean = np.einsum("i,ij->j", self.base_leverage, Y)
        self.Y = (Y - self.y_mean) * self.root_weights
        self.h_mean = np.zeros(width)
        self._kept: list[Matrix] | None = None
        if intercept:
            self._find_means()

    @classmethod
    def of(cls, H: Matrix, Y: Matrix) -> "Design":
        """The papers' problem, with no weights and no intercept, from arrays that it checks."""
        H, Y = np.asarray(H, dtype=float), np.asarray(Y, dtype=float)
        if H.ndim != 2 or Y.ndim not in (1, 2) or len(H) != len(Y) or not H.size:
            raise ValueError(f"H and Y must be (n, L) and (n, c); got {H.shape} and {Y.shape}")
        if not (np.isfinite(H).all() and np.isfinite(Y).all()):
            raise ValueError("H or Y holds NaN or infinity")
        columns = Y.reshape(len(Y), -1)
        return cls(lambda rows, width: np.array(H[rows, :width], order="F"), H.shape[1], columns)

    def _find_means(self) -> None:
        # A rough mean is taken off first, so that correcting it cancels few digits.
        sample = slice(None, None, max(1, self.n // 128))
        self.h_mean = self.source(sample, self.width).mean(axis=0)
        targets = np.hstack([self.Y, self.root_weights])
        sums, gram = np.zeros((self.width, targets.shape[1])), None
        for rows, H in self.blocks():
            sums += matmul(H.T, targets[rows])
            if not self.keep:  # a second pass would build H again
                gram = upper_gram(H, gram)
        shift = sums[:, -1] / self.total_weight
        self.h_mean, self.moment = self.h_mean + shift, sums[:, :-1]
        if gram is not None:
            self.gram = blas.dsyr(-self.total_weight, shift, a=gram, overwrite_a=True)
        for rows, H in zip(self._slices(), self._kept or [], strict=False):
            blas.dger(-1.0, self.root_weights[rows, 0], shift, a=H, overwrite_a=True)

    def _slices(self) -> list[slice]:
        return [slice(start, start + BLOCK_ROWS) for start in range(0, self.n, BLOCK_ROWS)]

    def rows(self, rows: Rows) -> Matrix:
        H = np.asfortranarray(self.source(rows, self.width))
        if self.intercept:
            H -= self.h_mean
        if self.weights is not None:
            H *= self.root_weights[rows]
        return H

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        if self.keep and self._kept is None:
            self._kept = [self.rows(rows) for rows in self._slices()]
        return zip(self._slices(), self._kept or map(self.rows, self._slices()), strict=True)

    def dense(self) -> Matrix:
        blocks = [H for _, H in self.blocks()]
        return blocks[0] if len(blocks) == 1 else np.vstack(blocks)

    def times(self, B: Matrix) -> Matrix:
        return np.vstack([matmul(H, B) for _, H in self.blocks()])

    def transposed_times(self, Y: Matrix) -> Matrix:
        return np.sum([matmul(H.T, Y[rows]) for rows, H in self.blocks()], axis=0)

    @cached_property
    def gram(self) -> Matrix:
        """The upper triangle of HᵀH."""
        gram = np.zeros((self.width, self.width), order="F")
        # A streamed H yields HᵀY in the same pass.
        moment = None if self.keep else np.zeros((self.width, self.Y.shape[1]))
        for rows, H in self.blocks():
            gram = upper_gram(H, gram)
            if moment is not None:
                moment += matmul(H.T, self.Y[rows])
        if moment is not None:
            self.moment = moment
        return gram

    @cached_property
    def kernel(self) -> Matrix:
        """The upper triangle of HHᵀ."""
        return upper_gram(self.dense().T)

    @cached_property
    def moment(self) -> Matrix:
        """HᵀY."""
        return self.transposed_times(self.Y)

    @cached_property
    def column_energy(self) -> Matrix:
        """‖h_j‖² for each node, kept above the round-off that centring leaves."""
        energy = np.diag(self.gram) if self.width <= self.n else squared_rows(self.dense().T)
        return np.maximum(energy, 1e-14 * self.total_weight * self.h_mean**2)

    def is_tiny(self, alpha: float, width: int | None = None) -> bool:
        return bool(alpha <= TINY_RIDGE * self.column_energy[:width].sum())

    def needs_svd(self, alpha: float, width: int | None = None) -> bool:
        return (width or self.width) > _WIDE * self.n or self.is_tiny(alpha, width)

    @cached_property
    def spectrum(self) -> Spectrum:
        H, Y = (self.dense(), self.Y) if self.keep else self._triangle()
        try:
            U, s, Vt = linalg.svd(H, full_matrices=False, check_finite=False)
        except linalg.LinAlgError:  # the fast driver fails to converge on rare inputs
            U, s, Vt = linalg.svd(H, full_matrices=False, lapack_driver="gesvd")
        uncentred = np.sqrt(s[0] ** 2 + self.total_weight * np.sum(self.h_mean**2))
        rank = np.sum(s > np.finfo(float).eps * max(self.n, self.width) * uncentred)
        U = U[:, :rank]
        return Spectrum(U if self.keep else None, s[:rank], Vt[:rank].T, matmul(U.T, Y))

    def _triangle(self) -> tuple[Matrix, Matrix]:
        """R and QᵀY of H = QR, block by block: the same least-squares problem in L rows."""
        triangle = np.zeros((0, self.width + self.Y.shape[1]))
        for rows, H in self.blocks():
            stacked = np.vstack([triangle, np.hstack([H, self.Y[rows]])])
            triangle = linalg.qr(stacked, mode="r", check_finite=False)[0][: self.width]
        return triangle[:, : self.width], triangle[:, self.width :]

    def inverse_root(self, alpha: float, gram_weight: float = 1.0) -> Matrix:
        """P, with PPᵀ the inverse of gram_weight·HᵀH + αI on the row space of H."""
        if self.needs_svd(alpha / max(abs(gram_weight), 1e-300)):
            curvature = gram_weight * self.spectrum.s**2 + alpha
            if (curvature <= 0).any():
                raise np.linalg.LinAlgError("the matrix is not positive definite")
            return self.spectrum.V / np.sqrt(curvature)
        R = cholesky(gram_weight * self.gram, alpha, overwrite=True)
        return lapack.dtrtri(R, overwrite_c=True)[0]

    def narrowed(self, width: int) -> "Design":
        """The same problem on the first `width` nodes, reusing what is already computed."""
        if width == self.width:
            return self
        narrow = copy.copy(self)
        narrow.width, narrow.h_mean = width, self.h_mean[:width]
        narrow._kept = self._kept and [H[:, :width] for H in self._kept]
        computed = vars(narrow)
        computed.pop("spectrum", None)
        computed.pop("kernel", None)
        for name in computed.keys() & {"moment", "column_energy"}:
            computed[name] = computed[name][:width]
        if "gram" in computed:
            narrow.gram = np.array(self.gram[:width, :width], order="F")
        return narrow

    def subset(self, rows: Matrix, keep: bool = True) -> "Design":
        """The same problem on some of the rows."""
        weights = None if self.weights is None else self.weights[rows]

        def source(chosen: Rows, width: int) -> Matrix:
            return self.source(rows[chosen], width)

        return Design(source, self.width, self.raw_Y[rows], weights, self.intercept, keep)

    def intercept_of(self, B: Matrix) -> Matrix:
        return self.y_mean - np.einsum("j,jc->c", self.h_mean, B)

    def release(self) -> None:
        """Free H and HHᵀ; they are built again if they are needed."""
        self._kept = None
        vars(self).pop("kernel", None)

    def __copy__(self) -> "Design":
        twin = object.__new__(Design)
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # Building H again is cheaper than sending it to another process.
        return {**vars(self), "_kept": None}


def shaped_like(Y: Matrix, result: Matrix) -> Matrix:
    """Drop the outputs' axis if Y came without one."""
    return result[..., 0] if np.ndim(Y) == 1 else result


def checked_ridges(alphas: Any) -> Matrix:
    ridges = np.atleast_1d(np.asarray(alphas, dtype=float))
    if ridges.ndim != 1 or not ridges.size or not (np.isfinite(ridges) & (ridges >= 0)).all():
        raise ValueError(f"a ridge must be a finite number, 0 or more; got {alphas!r}")
    return ridges
