"""How much each member of a mixed ensemble should count."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from .._solve import Matrix


def mixing_weights(residuals: Matrix, shrinkage: float = 0.02) -> Matrix:
    """The weights under which the members' left-out residuals cancel best (E8).

    Minimises wᵀ(EᵀE + εI)w over w ≥ 0 with Σw = 1. `residuals` is (M, n) or (M, n, c), and E has a
    column for each member. ε is `shrinkage` times the best member's sum of squares; it shares the
    weight out among members that are nearly alike.
    """
    E = np.asarray(residuals, dtype=float)
    if E.ndim not in (2, 3) or not E.size or not np.isfinite(E).all():
        raise ValueError(f"residuals must be finite, and (M, n) or (M, n, c); got shape {E.shape}")
    if not 0 <= shrinkage < np.inf:
        raise ValueError(f"shrinkage must be a finite number, 0 or more; got {shrinkage!r}")
    E = E.reshape(len(E), -1) / (abs(E).max() or 1)
    products = np.einsum("mi,ki->mk", E, E)
    # The second term lets members be exactly alike, or faultless.
    epsilon = shrinkage * products.diagonal().min() + 1e-12 * (products.max() or 1)
    lower = np.linalg.cholesky(products + epsilon * np.eye(len(E)))
    # The least of vᵀAv − 2Σv over v ≥ 0 is a multiple of the w that is sought.
    v = nnls(lower.T, solve_triangular(lower, np.ones(len(E)), lower=True))[0]
    return v / v.sum()
