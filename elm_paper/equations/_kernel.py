"""The kernel behind a random layer, and what it predicts of DRELM without a fit."""

from numbers import Integral

import numpy as np
from scipy.optimize import brentq
from sklearn.utils import check_array

from .._solve import Matrix, checked_problem, shaped_like


def layer_kernel(X: Matrix, Z: Matrix, scale: float = 1.0) -> Matrix:
    """The limit of H(X) H(Z)ᵀ/L as a layer of sigmoid nodes with normal weights widens (E6).

    k(x, z) = ¼ + arcsin(C(x, z) / √((1 + C(x, x))(1 + C(z, z)))) / (2π),  where
    C(x, z) = (π/8) scale² (xᵀz/d + 1).  This takes the sigmoid of t to be Φ(t√(π/8)), which is
    within 0.018 of it. X is (n, d), Z is (m, d), and `scale` is that of `draw_layer`.
    """
    X, Z = check_array(X, dtype=float, input_name="X"), check_array(Z, dtype=float, input_name="Z")
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"X and Z must be (n, d) and (m, d); got {X.shape} and {Z.shape}")
    if not 0 <= scale < np.inf:
        raise ValueError(f"scale must be a finite number, 0 or more; got {scale!r}")
    gain = np.pi / 8 * scale**2
    norms = [np.sqrt(1 + gain * (np.mean(rows**2, axis=1) + 1)) for rows in (X, Z)]
    sines = gain * (X @ Z.T / X.shape[1] + 1) / norms[0][:, None] / norms[1]
    return 1 / 4 + np.arcsin(sines.clip(-1, 1)) / (2 * np.pi)


def effective_ridge(
    eigenvalues: Matrix, alpha: float, kappa: float, n_members: int, width: int
) -> float:
    """The ridge λ̃ at which kernel ridge regression gives DRELM's mean score (E7).

    λ̃ = λ/L + λ̃ N₁/(ML),  where N_p = df_p(λ̃) + (M−1) df_p(λ̃/(1−κ)) and
    df_p(t) = Σ (d/(d + t))^p over the `eigenvalues` d of the training rows' kernel matrix.
    The M members share one kernel, one width L and one ridge λ > 0.
    """
    d = np.asarray(eigenvalues, dtype=float)
    if d.ndim != 1 or not d.size or not np.isfinite(d).all() or d.min() < -1e-8 * d.max():
        raise ValueError("a kernel's eigenvalues must be a list of finite numbers, 0 or more")
    if not 0 < alpha < np.inf:
        raise ValueError(f"alpha must be a finite number above 0; got {alpha!r}")
    if not 0 <= kappa <= 1:
        raise ValueError(f"kappa must be in [0, 1]; got {kappa!r}")
    for name, count in {"n_members": n_members, "width": width}.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number, 1 or more; got {count!r}")
    M, L = n_members, width

    def excess(log_ridge: float) -> float:
        ridge = np.exp(log_ridge)
        return 1 - alpha / (L * ridge) - freedom(d, ridge, kappa, M, power=1) / (M * L)

    # λ/L ≤ λ̃ ≤ (λ + Σd)/L. Doubling the margins keeps round-off from closing the bracket.
    low, high = alpha / L / 2, 2 * (alpha + d.sum()) / L
    return float(np.exp(brentq(excess, np.log(low), np.log(high))))


def predicted_scores(
    K: Matrix, Y: Matrix, alpha: float, kappa: float, n_members: int, width: int
) -> tuple[Matrix, Matrix]:
    """The approximate mean and variance of DRELM's scores over draws of its layers (E7).

    Mean = k_xᵀ(K + λ̃I)⁻¹y.  Variance = q u(x)/(ML − N₂),  with q = yᵀK(K + λ̃I)⁻²y,
    u(x) = k(x, x) − 2a_xᵀk_x + a_xᵀKa_x and a_x = (K + λ̃I)⁻¹k_x.  The argument `K` is the kernel
    matrix of Y's n rows followed by m new rows. Both results are (m, c), or (m,) if Y is (n,).
    """
    K, n = check_array(K, dtype=float, input_name="K"), len(Y)
    if K.shape[0] != K.shape[1] or len(K) <= n or not np.allclose(K, K.T):
        raise ValueError(f"K must be symmetric, over Y's {n} rows and then new ones; got {K.shape}")
    k_xx, k_x = K.diagonal()[n:], K[:n, n:]
    K, columns = checked_problem(K[:n, :n], Y)
    d = np.linalg.eigvalsh(K)
    ridge = effective_ridge(d, alpha, kappa, n_members, width)
    a, a_x = (np.linalg.solve(K + ridge * np.eye(n), right) for right in (columns, k_x))
    q = np.sum(a * (K @ a), axis=0)
    u = k_xx - 2 * np.sum(a_x * k_x, axis=0) + np.sum(a_x * (K @ a_x), axis=0)
    room = n_members * width - freedom(d, ridge, kappa, n_members, power=2)
    # At a training row, round-off can take u just under 0.
    return shaped_like(Y, k_x.T @ a), shaped_like(Y, np.outer(u.clip(0), q) / room)


def freedom(d: Matrix, ridge: float, kappa: float, M: int, power: int) -> float:
    """N_p, with 1−κ moved onto the eigenvalues so that κ = 1 divides by no zero."""
    d = d.clip(0)
    shared, own = d / (d + ridge), (1 - kappa) * d / ((1 - kappa) * d + ridge)
    return float(np.sum(shared**power) + (M - 1) * np.sum(own**power))
