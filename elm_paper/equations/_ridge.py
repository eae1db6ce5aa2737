"""The output weights of one ELM."""

import numpy as np

from ._blas import Matrix, cholesky, matmul, solve_factored
from ._design import Design, checked_ridges, shaped_like


def one_against_rest(y: Matrix, classes: Matrix | None = None) -> Matrix:
    """Labels as targets Y (n, c): +1 in the column of a row's class, and -1 in the others."""
    y = np.asarray(y)
    return np.where(y[:, None] == (np.unique(y) if classes is None else classes), 1.0, -1.0)


def pseudo_inverse_solution(H: Matrix, Y: Matrix) -> Matrix:
    """The least-squares output weights of least norm (B1, B2).

    B = H⁺Y.  Singular values under max(n, L)·ε·σ_max count as zero.
    """
    return ridge(H, Y, 0.0)


def ridge_primal(H: Matrix, Y: Matrix, alpha: float) -> Matrix:
    """Ridge output weights from an L × L system (A2).

    B = (HᵀH + αI)⁻¹HᵀY.  Raises LinAlgError where round-off swamps α; `ridge` does not.
    """
    return shaped_like(Y, _primal(Design.of(H, Y), *checked_ridges(alpha)))


def ridge_dual(H: Matrix, Y: Matrix, alpha: float) -> Matrix:
    """The same weights from an n × n system (B4).

    B = Hᵀ(HHᵀ + αI)⁻¹Y.  Raises LinAlgError where round-off swamps α; `ridge` does not.
    """
    return shaped_like(Y, _dual(Design.of(H, Y), *checked_ridges(alpha)))


def ridge(H: Matrix, Y: Matrix, alpha: float) -> Matrix:
    """The B (L, c) that minimises ‖HB − Y‖² + α‖B‖² (B3).

    Solves the smaller of the two systems, or takes the SVD when α < 1e-12·‖H‖².
    """
    return shaped_like(Y, solve_ridge(Design.of(H, Y), *checked_ridges(alpha)))


def solve_ridge(design: Design, alpha: float) -> Matrix:
    if design.is_tiny(alpha):
        _, s, V, UtY = design.spectrum
        return matmul(V, (s / (s**2 + alpha))[:, None] * UtY)
    return _primal(design, alpha) if design.width <= design.n else _dual(design, alpha)


def _primal(design: Design, alpha: float) -> Matrix:
    return solve_factored(cholesky(design.gram, alpha), design.moment)


def _dual(design: Design, alpha: float) -> Matrix:
    return design.transposed_times(solve_factored(cholesky(design.kernel, alpha), design.Y))
